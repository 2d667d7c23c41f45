import type { CheckCall, ReadyResponse } from './api.js';
import type { Client } from './client.js';
import { InvalidCallError, plainResponse, UnavailableError } from './errors.js';
import type { Exchange } from './exchange.js';
import type { ResponseQueue } from './response-queue.js';

/** Asks the daemon about requests, and lets them through when it cannot be asked. */
export class Requests {
  constructor(
    private readonly client: Client,
    private readonly queue: ResponseQueue,
  ) {}

  /** Returns what to send in place of the application's answer, if anything. */
  async judge(exchange: Exchange, call: CheckCall): Promise<ReadyResponse | undefined> {
    let checked;
    try {
      checked = await this.client.check(call);
    } catch (error) {
      if (error instanceof InvalidCallError) {
        return plainResponse(400);
      }
      if (error instanceof UnavailableError) {
        return undefined;
      }
      throw error;
    }
    if (checked.response || checked.verdict !== 'allow') {
      return checked.response ?? plainResponse(429, checked.retry_after);
    }
    if (checked.headers) {
      exchange.setHeaders(checked.headers);
    }
    if (checked.observe) {
      this.#observe(exchange);
    }
    return undefined;
  }

  #observe(exchange: Exchange): void {
    exchange.response.once('finish', () => {
      if (!exchange.loginFailed) {
        this.queue.add({ ...exchange.visit, status: exchange.response.statusCode });
      }
    });
  }
}
