import type { ErrorRequestHandler, Request, RequestHandler, Response } from 'express';
import type { ReadyResponse } from './api.js';
import { RefusedError } from './errors.js';
import type { Adapter, Exchange } from './exchange.js';
import { Guard, type GuardOptions, type Judge } from './guard.js';
import type { LimitOptions } from './route-limit.js';
import { visitOf } from './visit.js';

export type ExpressOptions = GuardOptions<Request>;

export class ExpressGuard extends Guard<Request> {
  /** Judges each request. Put it before the other middleware. */
  readonly middleware: RequestHandler = asMiddleware(this.wholeRequestJudge());

  /** Sends the refusal of a login. Put it after the routes, and before the other error handlers. */
  readonly errorHandler: ErrorRequestHandler = (error, _request, response, next) => {
    if (error instanceof RefusedError && !response.headersSent) {
      send(response, error.response);
    } else {
      next(error);
    }
  };

  constructor(options: ExpressOptions = {}) {
    super(new ExpressAdapter(), options);
  }

  /** Returns the middleware that limits a route. */
  limit(options: LimitOptions<Request>): RequestHandler {
    return asMiddleware(this.routeJudge(options));
  }
}

/** Makes the guard. An application needs one. */
export function iplock(options?: ExpressOptions): ExpressGuard {
  return new ExpressGuard(options);
}

class ExpressAdapter implements Adapter<Request> {
  readonly #exchanges = new WeakMap<Request, Exchange>();

  exchangeOf(request: Request): Exchange {
    let exchange = this.#exchanges.get(request);
    if (!exchange) {
      exchange = newExchange(request);
      this.#exchanges.set(request, exchange);
    }
    return exchange;
  }

  // Express keeps no template of where a router is mounted. baseUrl is no substitute: the client chooses its text.
  routeOf(request: Request) {
    const route = request.route as { path: string | RegExp | string[] } | undefined;
    return { template: route?.path.toString() ?? '', isWhole: route !== undefined && request.baseUrl === '' };
  }
}

function newExchange(request: Request): Exchange {
  const response = request.res;
  if (!response) {
    throw new TypeError('iplock: this is not a request of Express');
  }
  return {
    visit: visitOf(request, request.originalUrl),
    response,
    address: () => request.ip,
    setHeaders: (headers) => response.set(headers),
    addCookie: (cookie) => response.append('Set-Cookie', cookie),
  };
}

function asMiddleware(judge: Judge<Request>): RequestHandler {
  return (request, response, next) => {
    const proceed = (refusal?: ReadyResponse) => {
      if (refusal) {
        send(response, refusal);
      } else {
        next();
      }
    };
    judge(request).then(proceed).catch(next); // Express 4 catches no rejection itself
  };
}

function send(response: Response, { status, headers, body }: ReadyResponse): void {
  response.status(status).set(headers).end(body);
}
