import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import type { RequestHeaders } from './api.js';

/** What every call tells the daemon of a request. */
export interface Visit {
  peer: string | undefined;
  headers: RequestHeaders;
  method: string | undefined;
  path: string;
  host: string | undefined;
  secure: boolean;
}

/** @param path As it was sent, before any router has rewritten it. */
export function visitOf(request: IncomingMessage, path: string): Visit {
  const { socket, headers, method } = request;
  return {
    peer: peerOf(socket),
    headers: withoutPasswords(headers),
    method,
    path,
    host: headers.host ?? headers[':authority']?.toString(),
    secure: 'encrypted' in socket,
  };
}

function peerOf(socket: Socket): string | undefined {
  // A broken TCP connection has no remote address either, and must not pass for a trusted proxy's unix socket.
  return socket.remoteAddress ?? (socket.destroyed || socket.localAddress ? undefined : '@');
}

function withoutPasswords(headers: RequestHeaders): RequestHeaders {
  const copy = { ...headers };
  for (const name of ['authorization', 'proxy-authorization']) {
    const value = copy[name];
    if (typeof value === 'string' && /^\s*basic/i.test(value)) {
      copy[name] = 'Basic';
    }
  }
  return copy;
}
