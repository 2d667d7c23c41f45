import type { Begun, CheckCall, Decision, Outcome, SettleCall, Usage } from './api.js';
import { plainResponse, UnavailableError } from './errors.js';
import type { Call, Transport } from './transport.js';

/** Calls that have all of these values. */
export type Match = Pick<CheckCall, 'account' | 'scene' | 'path' | 'peer' | 'ip'>;

export interface FakeAttempt {
  scene: string | undefined;
  account: string | undefined;
  /** Missing until it is settled. */
  outcome?: Outcome | 'refused';
}

const RETRY_AFTER = 60;

/** Stands in for the daemon, as the option `transport`. It counts nothing: it allows all that it is not told to refuse. */
export class FakeDaemon implements Transport {
  /** The logins and codes so far. */
  readonly attempts: FakeAttempt[] = [];
  /** Every call so far. */
  readonly calls: { path: string; body: object }[] = [];
  /** While it is true, no call is answered. */
  down = false;
  #refused: Match[] = [];
  readonly #listeners: (() => void)[] = [];

  /** Refuses what matches with 429. A reset of an account ends the refusals that name it. */
  refuse(match: Match): void {
    this.#refused.push(match);
  }

  /** Forgets all, for the next test. So do the guard's breaker and local limiter. */
  clear(): void {
    this.attempts.length = 0;
    this.calls.length = 0;
    this.down = false;
    this.#refused = [];
    for (const listener of this.#listeners) {
      listener();
    }
  }

  onClear(listener: () => void): void {
    this.#listeners.push(listener);
  }

  send({ path, body }: Call): Promise<unknown> {
    this.calls.push({ path, body });
    const answer = this.down ? undefined : this.#answer(path, body);
    return answer ? Promise.resolve(answer) : Promise.reject(new UnavailableError(`${path}: the fake has no answer`));
  }

  #answer(path: string, body: object): object | undefined {
    switch (path) {
      case '/v1/check':
        return this.#decide(body);
      case '/v1/usage':
        return this.#usage(body);
      case '/v1/attempts':
        return this.#begin(body);
      case '/v1/attempts/settle':
        return this.#settle(body as SettleCall);
      case '/v1/reset':
        return this.#reset(body);
      case '/v1/responses':
        return { counted: (body as { responses: unknown[] }).responses.length };
      case '/v1/trust':
        return {};
      default:
        return undefined;
    }
  }

  #decide(call: CheckCall): Decision {
    if (!this.#refused.some((match) => matches(call, match))) {
      return allow(call.scene);
    }
    const response = plainResponse(429, RETRY_AFTER);
    return { ...allow(call.scene), verdict: 'deny', reason: 'limit', retry_after: RETRY_AFTER, response };
  }

  #usage(call: CheckCall): Usage {
    const { verdict, retry_after } = this.#decide(call);
    return { rules: [], locked: verdict !== 'allow', retry_after };
  }

  #begin(call: CheckCall): Begun {
    const { scene, account } = call;
    const decision = this.#decide(call);
    if (decision.verdict !== 'allow') {
      this.attempts.push({ scene, account, outcome: 'refused' });
      return decision;
    }
    this.attempts.push({ scene, account });
    return { ...decision, attempt: String(this.attempts.length - 1) };
  }

  #settle(call: SettleCall): Decision {
    const attempt = this.attempts[Number(call.attempt)];
    if (attempt) {
      attempt.outcome = call.outcome;
    }
    return allow(attempt?.scene);
  }

  #reset({ account }: CheckCall): object {
    this.#refused = this.#refused.filter((match) => match.account === undefined || match.account !== account);
    return { reset: true };
  }
}

function matches(call: CheckCall, match: Match): boolean {
  return Object.entries(match).every(([name, value]) => call[name as keyof Match] === value);
}

function allow(scene = ''): Decision {
  const quota = { rule: '', limit: 0, remaining: 0, reset: 0, retry_after: 0 };
  return { verdict: 'allow', reason: '', scene, ...quota, degraded: false, shadowed: false, flags: [] };
}
