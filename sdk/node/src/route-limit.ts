import type { CheckCall } from './api.js';
import type { Adapter, Exchange } from './exchange.js';
import { subjectOf } from './input.js';
import { sceneName } from './scene-name.js';

/** What a request is counted by. Without one it is counted by its address. */
export type Key = string | number | null | undefined;

export interface LimitOptions<Request> {
  /** How many requests are allowed in a window. */
  limit: number;
  /** A duration such as `1m`, or seconds. */
  window: string | number;
  /** The default is `ip`. `user` is `request.user.id`. */
  by?: 'ip' | 'user' | ((request: Request) => Key | Promise<Key>);
  /** Its name in the policy and the console. Limits of one name share a count. The default is made from the route. */
  scene?: string;
}

/** Makes the calls for one limit. */
export class RouteLimit<Request extends object> {
  /** @param serial Its place among the application's limits, which is the same in every process. */
  constructor(
    private readonly adapter: Adapter<Request>,
    private readonly options: LimitOptions<Request>,
    private readonly serial: number,
  ) {
    if (!Number.isInteger(options.limit) || options.limit < 1 || !options.window) {
      throw new TypeError("iplock: a limit needs a whole number and a window, such as { limit: 10, window: '1m' }");
    }
    if (typeof options.by === 'string' && !['ip', 'user'].includes(options.by)) {
      throw new TypeError("iplock: a limit counts by 'ip', 'user' or a function");
    }
  }

  async callFor(request: Request, exchange: Exchange): Promise<CheckCall> {
    const { limit, window, by = 'ip' } = this.options;
    const scene = this.options.scene ?? this.#nameFor(request, exchange);
    const call = { ...exchange.visit, scene, limit, window, by: ['ip'] };
    if (by === 'ip') {
      return call;
    }
    const given = by === 'user' ? userOf(request) : await by(request);
    const key = subjectOf(String(given ?? ''));
    if (key === '') {
      // A scene counts in one way only, so these requests need their own.
      return { ...call, scene: sceneName(`${scene.replaceAll('_', ' ')} anonymous`) };
    }
    return by === 'user' ? { ...call, by: ['account'], account: key } : { ...call, by: ['key'], attrs: { key } };
  }

  #nameFor(request: Request, exchange: Exchange): string {
    const { template, isWhole } = this.adapter.routeOf(request);
    // Both frameworks run a GET route for HEAD.
    const method = exchange.visit.method === 'HEAD' ? 'GET' : exchange.visit.method;
    const route = template === '' ? 'requests' : `${method ?? ''} ${template}`;
    let name = sceneName(route);
    exchange.scenes ??= [];
    // Two limits of one name would keep redefining it.
    if (!isWhole || exchange.scenes.includes(name)) {
      name = sceneName(`${route} ${this.serial}`);
    }
    exchange.scenes.push(name);
    return name;
  }
}

function userOf(request: { user?: { id?: Key } | null }): Key {
  if (request.user && request.user.id === undefined) {
    throw new TypeError("iplock: by: 'user' needs request.user.id; give a function for other kinds of user");
  }
  return request.user?.id;
}
