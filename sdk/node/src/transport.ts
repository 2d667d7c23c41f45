import * as http from 'node:http';
import * as https from 'node:https';
import { urlToHttpOptions } from 'node:url';
import { InvalidCallError, MisconfiguredError, UnavailableError } from './errors.js';

export interface Call {
  path: string;
  body: object;
  /** In milliseconds. */
  timeout: number;
  /** Nobody waits for the answer, so the call does not keep the process alive. */
  background: boolean;
}

/** Carries a call to the daemon. It rejects with an `UnavailableError` or an `InvalidCallError`. */
export interface Transport {
  send(call: Call): Promise<unknown>;
  /** A fake calls the listener between tests, so that no outage outlasts one. */
  onClear?(listener: () => void): void;
}

export interface ConnectionOptions {
  /** `http://`, `https://` or `unix:/path`. The default is `$IPLOCK_URL`, or else `http://127.0.0.1:8470`. */
  url?: string;
  /** The default is `$IPLOCK_API_TOKEN`. */
  token?: string;
  /** Stands in for the connection, as `FakeDaemon` of `iplock/testing` does. */
  transport?: Transport;
}

const DEFAULT_URL = 'http://127.0.0.1:8470';
// Well under the daemon's own two minutes, so that it never closes a socket as we reuse it.
const IDLE_TIMEOUT = 30_000;

export function connect(options: ConnectionOptions): Transport {
  const url = options.url ?? process.env.IPLOCK_URL ?? DEFAULT_URL;
  const token = options.token ?? process.env.IPLOCK_API_TOKEN;
  return options.transport ?? new HttpTransport(new URL(url), token);
}

class HttpTransport implements Transport {
  readonly #request: typeof http.request;
  readonly #target: http.RequestOptions;
  readonly #prefix: string;

  constructor(url: URL, token: string | undefined) {
    if (!['http:', 'https:', 'unix:'].includes(url.protocol)) {
      throw new TypeError('iplock: the URL must start with http://, https:// or unix:');
    }
    const headers: http.OutgoingHttpHeaders = { 'content-type': 'application/json' };
    if (token) {
      headers.authorization = `Bearer ${token.trim()}`;
      http.validateHeaderValue('authorization', headers.authorization);
    }
    const isUnix = url.protocol === 'unix:';
    const { hostname, port } = urlToHttpOptions(url);
    const address = isUnix ? { socketPath: decodeURIComponent(url.pathname) } : { hostname, port };
    const protocol = url.protocol === 'https:' ? https : http;
    const agent = new protocol.Agent({ keepAlive: true, timeout: IDLE_TIMEOUT });
    this.#request = protocol.request;
    this.#target = { ...address, agent, headers, method: 'POST' };
    this.#prefix = isUnix ? '' : url.pathname.replace(/\/$/, '');
  }

  async send(call: Call): Promise<unknown> {
    const { status, text } = await this.#post(call);
    const answer = parseObject(text);
    if (status === 200 && answer) {
      return answer;
    }
    const detail = typeof answer?.detail === 'string' ? answer.detail : 'it is not what iplock sends';
    const message = `${call.path} answered ${status}: ${detail}`;
    if ([400, 413, 422].includes(status)) {
      throw new InvalidCallError(message);
    }
    throw [401, 403, 404].includes(status) ? new MisconfiguredError(message) : new UnavailableError(message);
  }

  #post(call: Call): Promise<{ status: number; text: string }> {
    return new Promise((resolve, reject) => {
      const body = JSON.stringify(call.body);
      const request = this.#request({ ...this.#target, path: this.#prefix + call.path });
      const timer = setTimeout(() => request.destroy(new Error(`no answer in ${call.timeout} ms`)), call.timeout);
      timer.unref();
      const fail = (error: NodeJS.ErrnoException) => {
        clearTimeout(timer);
        reject(new UnavailableError(`${call.path}: ${error.code ?? error.message}`, !neverConnected(error)));
      };

      if (call.background) {
        request.on('socket', (socket) => socket.unref());
      }
      request.on('error', fail);
      request.on('response', (response) => {
        let text = '';
        response.setEncoding('utf8');
        response.on('data', (chunk: string) => (text += chunk));
        response.on('error', fail);
        response.on('end', () => {
          clearTimeout(timer);
          resolve({ status: response.statusCode ?? 0, text });
        });
      });
      request.end(body);
    });
  }
}

function neverConnected(error: NodeJS.ErrnoException): boolean {
  return error.code === 'ECONNREFUSED' || error.syscall === 'connect' || error.syscall === 'getaddrinfo';
}

function parseObject(text: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === 'object' && value !== null ? (value as Record<string, unknown>) : undefined;
  } catch {
    return undefined;
  }
}
