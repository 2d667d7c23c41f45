import { InvalidCallError, MisconfiguredError, UnavailableError } from './errors.js';
import type { Telemetry } from './telemetry.js';
import type { Call, Transport } from './transport.js';

const FAILURES_TO_OPEN = 3;
const PROBE_INTERVAL = 5000;

/** Spares requests the wait for a daemon that does not answer, and logs its troubles. */
export class Breaker implements Transport {
  readonly #loggedPaths = new Set<string>();
  #failures = 0;
  #nextProbe = 0;

  constructor(
    private readonly transport: Transport,
    private readonly telemetry: Telemetry,
  ) {}

  async send(call: Call): Promise<unknown> {
    if (!call.background && !this.#admit()) {
      this.telemetry.metrics.failedCalls++;
      throw new UnavailableError('the breaker is open');
    }
    try {
      const answer = await this.transport.send(call);
      this.#noteAnswer();
      return answer;
    } catch (error) {
      if (error instanceof UnavailableError) {
        this.#logMistakeOnce(call, error);
        this.#noteFailure(error);
      } else if (error instanceof InvalidCallError) {
        this.#noteAnswer();
        this.telemetry.logger.warn(`iplock: ${error.message}`);
      }
      throw error;
    }
  }

  close(): void {
    this.#failures = 0;
    this.telemetry.metrics.breakerOpen = false;
  }

  #admit(): boolean {
    if (this.#failures < FAILURES_TO_OPEN) {
      return true;
    }
    if (performance.now() < this.#nextProbe) {
      return false;
    }
    this.#nextProbe = performance.now() + PROBE_INTERVAL;
    return true;
  }

  #noteAnswer(): void {
    if (this.#failures >= FAILURES_TO_OPEN) {
      this.telemetry.logger.info('iplock: the daemon answers again');
    }
    this.close();
  }

  /** A mistake that fails only some of the calls never opens the breaker. */
  #logMistakeOnce({ path }: Call, error: UnavailableError): void {
    if (error instanceof MisconfiguredError && !this.#loggedPaths.has(path)) {
      this.#loggedPaths.add(path);
      this.telemetry.logger.warn(`iplock: check IPLOCK_URL and IPLOCK_API_TOKEN (${error.message})`);
    }
  }

  #noteFailure(error: UnavailableError): void {
    this.telemetry.metrics.failedCalls++;
    this.#failures++;
    if (this.#failures === FAILURES_TO_OPEN) {
      this.#nextProbe = performance.now() + PROBE_INTERVAL;
      this.telemetry.metrics.breakerOpen = true;
      this.telemetry.logger.warn(
        `iplock: the daemon is unavailable, so requests pass and a local limiter caps guesses (${error.message})`,
      );
    }
  }
}
