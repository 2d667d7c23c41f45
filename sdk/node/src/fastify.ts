import type { FastifyInstance, FastifyPluginCallback, FastifyReply, FastifyRequest } from 'fastify';
import type { ReadyResponse } from './api.js';
import { RefusedError } from './errors.js';
import type { Adapter, Exchange } from './exchange.js';
import { Guard, type GuardOptions, type Judge } from './guard.js';
import type { LimitOptions } from './route-limit.js';
import { visitOf } from './visit.js';

declare module 'fastify' {
  interface FastifyInstance {
    iplock: FastifyGuard;
  }
}

export type FastifyOptions = GuardOptions<FastifyRequest>;

type Hook = (request: FastifyRequest, reply: FastifyReply, done: (error?: Error) => void) => void;

class FastifyGuard extends Guard<FastifyRequest> {
  constructor(app: FastifyInstance, options: FastifyOptions) {
    const adapter = new FastifyAdapter();
    // Fastify's logger has no level unless it is turned on, and an outage must not go unsaid.
    super(adapter, { ...options, logger: options.logger ?? (app.log.level ? app.log : console) });
    const judge = asHook(this.wholeRequestJudge());
    app.addHook('onRequest', (request, reply, done) => {
      adapter.open(request, reply);
      judge(request, reply, done);
    });
  }

  /** Returns the hook that limits a route, for its `onRequest` or, after authentication, its `preHandler`. */
  limit(options: LimitOptions<FastifyRequest>): Hook {
    return asHook(this.routeJudge(options));
  }
}

export type { FastifyGuard };

/** Judges each request, and adds `app.iplock`. Register it before the other plugins. */
export const iplock: FastifyPluginCallback<FastifyOptions> = Object.assign(
  (app: FastifyInstance, options: FastifyOptions, done: () => void) => {
    app.decorate('iplock', new FastifyGuard(app, options));
    sendRefusals(app);
    done();
  },
  {
    // The hooks are for the whole application, and not for a scope of the plugin's own.
    [Symbol.for('skip-override')]: true,
    [Symbol.for('plugin-meta')]: { name: 'iplock', fastify: '5.x' },
  },
);

class FastifyAdapter implements Adapter<FastifyRequest> {
  readonly #exchanges = new WeakMap<FastifyRequest, Exchange>();

  open(request: FastifyRequest, reply: FastifyReply): void {
    this.#exchanges.set(request, {
      visit: visitOf(request.raw, request.originalUrl),
      response: reply.raw,
      address: () => request.ip,
      setHeaders: (headers) => void reply.headers(headers),
      addCookie: (cookie) => void reply.header('set-cookie', cookie),
    });
  }

  exchangeOf(request: FastifyRequest): Exchange {
    const exchange = this.#exchanges.get(request);
    if (!exchange) {
      throw new Error('iplock: the plugin has not seen this request: register it before the hook that uses it');
    }
    return exchange;
  }

  routeOf(request: FastifyRequest) {
    const template = request.routeOptions.url;
    return { template: template ?? '', isWhole: template !== undefined };
  }
}

function asHook(judge: Judge<FastifyRequest>): Hook {
  return (request, reply, done) => {
    const proceed = (refusal?: ReadyResponse) => {
      if (refusal) {
        void reply.code(refusal.status).headers(refusal.headers).send(refusal.body);
      } else {
        done();
      }
    };
    judge(request).then(proceed).catch(done);
  };
}

/** A scope has one error handler, which is the application's. So hooks replace what that makes of a refusal. */
function sendRefusals(app: FastifyInstance): void {
  const refusals = new WeakMap<FastifyRequest, ReadyResponse>();
  app.addHook('onError', (request, _reply, error, done) => {
    if (error instanceof RefusedError) {
      refusals.set(request, error.response);
    }
    done();
  });
  app.addHook('onSend', (request, reply, payload, done) => {
    const refusal = refusals.get(request);
    if (refusal) {
      void reply.code(refusal.status).headers(refusal.headers);
    }
    done(null, refusal ? refusal.body : payload);
  });
}
