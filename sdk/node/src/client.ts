import type * as api from './api.js';
import { connect, type ConnectionOptions, type Transport } from './transport.js';

export interface ClientOptions extends ConnectionOptions {
  /** In milliseconds. The default is 1000. */
  timeout?: number;
  /** For `begin`, which may wait for the scene's `busy_wait`. The default is 3000. */
  attemptTimeout?: number;
}

/**
 * The daemon's HTTP API, a method for each call. It retries nothing, and decides nothing in an outage:
 * a call rejects with an `UnavailableError` or an `InvalidCallError`.
 */
export class Client {
  readonly #transport: Transport;
  readonly #timeout: number;
  readonly #attemptTimeout: number;
  readonly #background: boolean;

  /** @param background Its calls do not keep the process alive. */
  constructor(options: ClientOptions = {}, { background = false } = {}) {
    this.#transport = connect(options);
    this.#timeout = options.timeout ?? 1000;
    this.#attemptTimeout = options.attemptTimeout ?? 3000;
    this.#background = background;
  }

  /** Counts a request, and says whether it may go on. */
  check(call: api.CheckCall): Promise<api.Checked> {
    return this.#send('/v1/check', call);
  }

  /** Says how much of each limit is used, and whether the client is locked. It counts nothing. */
  usage(call: api.CheckCall & api.SceneCall): Promise<api.Usage> {
    return this.#send('/v1/usage', call);
  }

  /** Reserves one guess of a secret, before it is checked. */
  begin(call: api.BeginCall): Promise<api.Begun> {
    return this.#send('/v1/attempts', call, this.#attemptTimeout);
  }

  /** Ends an attempt. It is safe to repeat. */
  settle(call: api.SettleCall): Promise<api.Decision> {
    return this.#send('/v1/attempts/settle', call);
  }

  /** Counts up to 500 responses that the application gave. */
  responses(responses: api.ObservedResponse[]): Promise<{ counted: number }> {
    return this.#send('/v1/responses', { responses });
  }

  /** Lifts an account's locks and forgets its devices, after a password reset. */
  reset(call: api.SceneCall): Promise<{ reset: boolean }> {
    return this.#send('/v1/reset', call);
  }

  /** Makes a client known to an account that it has proved to own in another way. */
  trust(call: api.SceneCall): Promise<api.Trusted> {
    return this.#send('/v1/trust', call);
  }

  #send<Answer>(path: string, body: object, timeout = this.#timeout): Promise<Answer> {
    return this.#transport.send({ path, body, timeout, background: this.#background }) as Promise<Answer>;
  }
}
