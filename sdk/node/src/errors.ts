import { STATUS_CODES } from 'node:http';
import type { ReadyResponse } from './api.js';

/** The daemon is down or slow, or gave an answer that is no decision. */
export class UnavailableError extends Error {
  override readonly name = 'UnavailableError';

  /** @param mayHaveArrived The daemon may have acted on the call, though no answer came. */
  constructor(
    message: string,
    readonly mayHaveArrived = false,
  ) {
    super(message);
  }
}

/** The daemon answered 401, 403 or 404: the URL or the token is wrong. */
export class MisconfiguredError extends UnavailableError {}

/** The daemon answered 400, 413 or 422, and counted nothing. */
export class InvalidCallError extends Error {
  override readonly name = 'InvalidCallError';
}

/** The request may not go on. `response` is what to send. */
export class RefusedError extends Error {
  override readonly name = 'RefusedError';
  // Error handlers that know nothing of iplock read these two.
  readonly status: number;
  readonly headers: Record<string, string>;

  constructor(readonly response: ReadyResponse) {
    super(STATUS_CODES[response.status]);
    this.status = response.status;
    const retryAfter = response.headers['Retry-After'];
    this.headers = retryAfter ? { 'Retry-After': retryAfter } : {};
  }
}

/** A refusal for which the daemon has given no page. */
export function plainResponse(status: 400 | 429, retryAfter = 0): ReadyResponse {
  const headers: Record<string, string> = { 'Content-Type': 'text/plain; charset=utf-8', 'Cache-Control': 'no-store' };
  if (retryAfter > 0) {
    headers['Retry-After'] = String(retryAfter);
  }
  return { status, headers, body: status === 400 ? 'Bad Request\n' : 'Too Many Requests\n' };
}
