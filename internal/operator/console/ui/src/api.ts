// Calls to the admin API. Paths are relative, so the console works wherever it is mounted.

import { encodeQuery, type Query } from './route';
import type { Done } from './types';

const readTimeout = 8000;
const writeTimeout = 60_000;
// A smaller difference between the clocks may be the Date header's rounding.
const noticeableSkew = 3000;

let skew = 0;

/** Returns the daemon's time, so that countdowns are right on a machine whose clock is not. */
export function now(): number {
  return Date.now() + skew;
}

export class ApiError extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

async function call<Answer>(path: string, body?: object): Promise<Answer> {
  const isSession = path.startsWith('session');
  const signal = AbortSignal.timeout(body && !isSession ? writeTimeout : readTimeout);
  let response: Response;
  try {
    response = await fetch(`v1/${path}`, { method: body ? 'POST' : 'GET', body: JSON.stringify(body), signal });
  } catch {
    throw new Error(`The daemon does not answer.${body ? ' Whether it has acted is unknown.' : ''}`);
  }
  const offset = Date.parse(response.headers.get('Date') ?? '') - Date.now();
  skew = Math.abs(offset) > noticeableSkew ? offset : 0;
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  if (response.status === 401 && !isSession) dispatchEvent(new Event('signedout'));
  throw new ApiError(answer?.detail ?? `The daemon’s answer (${response.status}) cannot be read.`, response.status);
}

export function get<Answer>(path: string, query: Query = {}): Promise<Answer> {
  return call(`${path}?${encodeQuery(query)}`);
}

export function post<Answer = Done>(path: string, body: object = {}): Promise<Answer> {
  return call(path, body);
}

/** Posts, and returns the service's own words on what it did. */
export async function act(path: string, body: object): Promise<string> {
  const done = await post(path, body);
  return done.message;
}
