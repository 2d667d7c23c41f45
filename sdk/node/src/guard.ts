import type { Outcome, ReadyResponse } from './api.js';
import { Attempts, type Guess } from './attempts.js';
import { Breaker } from './breaker.js';
import { Client, type ClientOptions } from './client.js';
import { InvalidCallError, plainResponse, RefusedError, UnavailableError } from './errors.js';
import type { Adapter } from './exchange.js';
import { Fingerprints } from './fingerprint.js';
import { subjectOf, textOf } from './input.js';
import { Requests } from './requests.js';
import { ResponseQueue } from './response-queue.js';
import { Retries } from './retries.js';
import { type LimitOptions, RouteLimit } from './route-limit.js';
import { type Logger, Metrics } from './telemetry.js';
import { connect } from './transport.js';

export interface GuardOptions<Request> extends ClientOptions {
  /** The key of password fingerprints, the same in every process. The default is `$IPLOCK_SECRET`. */
  secret?: string | Buffer;
  logger?: Logger;
  /** Leaves a request, such as a health check, unjudged. Its logins and route limits are still guarded. */
  skip?: (request: Request) => boolean;
}

export interface AccountOptions {
  /** As typed, whether or not it exists. */
  account: string | number;
  /** The default is `login`, or `code` for a code. */
  scene?: string;
}

export interface LoginOptions<Result> extends AccountOptions {
  password: string;
  /** Says of a right password that a second factor is still to come. */
  needsCode?: (result: NonNullable<Result>) => boolean;
}

/** Returns something truthy, such as the user, if the secret is right. */
export type Check<Result> = () => Result | PromiseLike<Result>;

/** Returns what to send in place of the application's answer, if anything. */
export type Judge<Request> = (request: Request) => Promise<ReadyResponse | undefined>;

/** What the Express and Fastify guards share. */
export abstract class Guard<Request extends object> {
  /** For the other calls. It shares the guard's connections and breaker. */
  readonly client: Client;
  readonly metrics: Readonly<Metrics>;
  readonly #adapter: Adapter<Request>;
  readonly #skip: GuardOptions<Request>['skip'];
  readonly #attempts: Attempts;
  readonly #requests: Requests;
  readonly #fingerprints: Fingerprints;
  #limits = 0;

  constructor(adapter: Adapter<Request>, options: GuardOptions<Request>) {
    const logger = options.logger ?? console;
    const metrics = new Metrics();
    const transport = new Breaker(connect(options), { logger, metrics });
    const background = new Client({ ...options, transport }, { background: true });
    this.client = new Client({ ...options, transport });
    this.metrics = metrics;
    this.#adapter = adapter;
    this.#skip = options.skip;
    this.#attempts = new Attempts(this.client, new Retries(background, metrics), metrics);
    this.#requests = new Requests(this.client, new ResponseQueue(background, metrics));
    this.#fingerprints = new Fingerprints(options.secret ?? process.env.IPLOCK_SECRET, logger);
    options.transport?.onClear?.(() => {
      transport.close();
      this.#attempts.forgetLocalGuesses();
    });
  }

  /** Runs a password check and returns its result, or rejects with a `RefusedError` without running it. */
  async login<Result>(request: Request, options: LoginOptions<Result>, check: Check<Result>): Promise<Result> {
    const guess = {
      scene: options.scene ?? 'login',
      account: subjectOf(options.account),
      password_fingerprint: this.#fingerprints.of(textOf(options.password)),
    };
    return this.#attempt(request, guess, check, options.needsCode);
  }

  /** As `login`, for a second factor. A code has no fingerprint, since a wrong one may be right later. */
  async code<Result>(request: Request, options: AccountOptions, check: Check<Result>): Promise<Result> {
    const guess = { scene: options.scene ?? 'code', account: subjectOf(options.account) };
    return this.#attempt(request, guess, check);
  }

  /** Lets the owner in after a password reset. It returns false if the daemon is unavailable. */
  async reset(request: Request, options: AccountOptions): Promise<boolean> {
    const { visit } = this.#adapter.exchangeOf(request);
    try {
      await this.client.reset({ ...visit, scene: options.scene ?? 'login', account: subjectOf(options.account) });
      return true;
    } catch (error) {
      if (error instanceof UnavailableError) {
        return false;
      }
      throw error instanceof InvalidCallError ? new RefusedError(plainResponse(400)) : error;
    }
  }

  protected wholeRequestJudge(): Judge<Request> {
    return async (request) => {
      const exchange = this.#adapter.exchangeOf(request);
      return this.#skip?.(request) ? undefined : this.#requests.judge(exchange, exchange.visit);
    };
  }

  protected routeJudge(options: LimitOptions<Request>): Judge<Request> {
    this.#limits++;
    const limit = new RouteLimit(this.#adapter, options, this.#limits);
    return async (request) => {
      const exchange = this.#adapter.exchangeOf(request);
      const call = await limit.callFor(request, exchange);
      return this.#requests.judge(exchange, call);
    };
  }

  async #attempt<Result>(
    request: Request,
    guess: Guess,
    check: Check<Result>,
    needsCode?: LoginOptions<Result>['needsCode'],
  ): Promise<Result> {
    const exchange = this.#adapter.exchangeOf(request);
    exchange.loginFailed = true; // stays so if it is refused
    const settle = await this.#attempts.begin(exchange, guess);
    let outcome: Outcome = 'cancel';
    try {
      const result = await check();
      outcome = outcomeOf(result, needsCode);
      return result;
    } finally {
      exchange.loginFailed = outcome === 'failure';
      await settle(outcome);
    }
  }
}

function outcomeOf<Result>(result: Result, needsCode: LoginOptions<Result>['needsCode']): Outcome {
  if (!result) {
    return 'failure';
  }
  return needsCode?.(result) ? 'partial' : 'success';
}
