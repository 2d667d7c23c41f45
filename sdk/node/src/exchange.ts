import type { ServerResponse } from 'node:http';
import type { Visit } from './visit.js';

/** One request and its response, whatever the framework. */
export interface Exchange {
  readonly visit: Visit;
  readonly response: ServerResponse;
  /** The client's address as the framework sees it, for when the daemon cannot be asked. */
  address(): string | undefined;
  setHeaders(headers: Record<string, string>): void;
  addCookie(cookie: string): void;
  /** A login failed or was refused. That is counted already, so its status is not. */
  loginFailed?: boolean;
  /** The scenes of the route limits that it has met. */
  scenes?: string[];
}

/** What the guard needs of a framework. */
export interface Adapter<Request> {
  /** Gives the same exchange each time for a request. */
  exchangeOf(request: Request): Exchange;
  /** The route's template, such as `/orders/:id`. It is not whole if the framework hides a part. */
  routeOf(request: Request): { template: string; isWhole: boolean };
}
