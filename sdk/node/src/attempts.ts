import { randomUUID } from 'node:crypto';
import type { BeginCall, Begun, Outcome } from './api.js';
import type { Client } from './client.js';
import { InvalidCallError, plainResponse, RefusedError, UnavailableError } from './errors.js';
import type { Exchange } from './exchange.js';
import { LocalLimiter } from './local-limiter.js';
import type { Retries } from './retries.js';
import type { Metrics } from './telemetry.js';

export interface Guess {
  scene: string;
  account: string;
  password_fingerprint?: string;
}

/** Ends an attempt. It does not reject. */
export type Settle = (outcome: Outcome) => Promise<void> | void;

/** Reserves guesses with the daemon or, failing that, with the local limiter. */
export class Attempts {
  #localLimiter = new LocalLimiter();

  constructor(
    private readonly client: Client,
    private readonly retries: Retries,
    private readonly metrics: Metrics,
  ) {}

  /** Rejects with a `RefusedError` if the guess may not be checked. */
  async begin(exchange: Exchange, guess: Guess): Promise<Settle> {
    const call = { ...exchange.visit, ...guess, id: randomUUID() };
    let begun: Begun;
    try {
      begun = await this.client.begin(call);
    } catch (error) {
      if (error instanceof UnavailableError) {
        return this.#beginLocally(exchange, call, error);
      }
      throw error instanceof InvalidCallError ? new RefusedError(plainResponse(400)) : error;
    }
    const { verdict, attempt } = begun;
    if (verdict !== 'allow') {
      throw new RefusedError(begun.response ?? plainResponse(429, begun.retry_after));
    }
    return (outcome) => (attempt ? this.#settle(exchange, attempt, outcome) : undefined);
  }

  forgetLocalGuesses(): void {
    this.#localLimiter = new LocalLimiter();
  }

  async #settle(exchange: Exchange, attempt: string, outcome: Outcome): Promise<void> {
    const { headers, secure } = exchange.visit;
    const forCookie = { cookie: headers.cookie, 'x-forwarded-proto': headers['x-forwarded-proto'] };
    try {
      const settled = await this.client.settle({ attempt, outcome, headers: forCookie, secure });
      if (settled.set_cookie && !exchange.response.headersSent) {
        exchange.addCookie(settled.set_cookie);
      }
    } catch (error) {
      // The guess was counted when it began, so the check's result stands.
      if (error instanceof UnavailableError) {
        this.retries.settle({ attempt, outcome });
      } else {
        this.metrics.droppedAttempts++;
      }
    }
  }

  #beginLocally(exchange: Exchange, call: BeginCall & Guess, cause: UnavailableError): Settle {
    const tellDaemon = (outcome: Outcome) => {
      if (cause.mayHaveArrived) {
        this.retries.recover(call, outcome);
      }
    };
    this.metrics.localDecisions++;
    const reservation = this.#localLimiter.reserve(call.account, exchange.address() ?? call.peer ?? '');
    if (!reservation.allowed) {
      tellDaemon('cancel');
      throw new RefusedError(plainResponse(429, reservation.retryAfter));
    }
    return (outcome) => {
      if (outcome !== 'failure') {
        reservation.takeBack();
      }
      tellDaemon(outcome);
    };
  }
}
