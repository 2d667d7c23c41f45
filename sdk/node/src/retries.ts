import type { BeginCall, Outcome, SettleCall } from './api.js';
import type { Client } from './client.js';
import { UnavailableError } from './errors.js';
import { sleep } from './sleep.js';
import type { Metrics } from './telemetry.js';

const MAX_JOBS = 1000;
// Milliseconds from a job's start. The daemon knows a repeated id for 30 s, and five times.
const SCHEDULE = [1000, 5000, 12_000, 22_000];

/** Ends attempts in the background. One that is left open would count as a wrong password. */
export class Retries {
  #jobs = 0;

  constructor(
    private readonly client: Client,
    private readonly metrics: Metrics,
  ) {}

  settle(call: SettleCall): void {
    void this.#run(() => retry(() => this.client.settle(call)));
  }

  /** Asks again for an attempt whose answer was lost, and settles it. */
  recover(call: BeginCall, outcome: Outcome): void {
    void this.#run(async () => {
      const { attempt } = await retry(() => this.client.begin(call));
      if (attempt) {
        const settle = () => this.client.settle({ attempt, outcome });
        await settle().catch(() => retry(settle));
      }
    });
  }

  async #run(job: () => Promise<unknown>): Promise<void> {
    if (this.#jobs >= MAX_JOBS) {
      this.metrics.droppedAttempts++;
      return;
    }
    this.#jobs++;
    try {
      await job();
    } catch {
      this.metrics.droppedAttempts++;
    } finally {
      this.#jobs--;
    }
  }
}

async function retry<Answer>(send: () => Promise<Answer>): Promise<Answer> {
  const start = performance.now();
  for (const offset of SCHEDULE) {
    await sleep(start + offset - performance.now());
    try {
      return await send();
    } catch (error) {
      if (!(error instanceof UnavailableError)) {
        throw error;
      }
    }
  }
  throw new UnavailableError('no retry was answered');
}
