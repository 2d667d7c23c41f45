import type { ObservedResponse } from './api.js';
import type { Client } from './client.js';
import { sleep } from './sleep.js';
import type { Metrics } from './telemetry.js';

const CAPACITY = 5000;
const BATCH_SIZE = 500;
const GATHER_TIME = 50;

/** Tells the daemon the statuses of responses, in batches and in order. */
export class ResponseQueue {
  readonly #waiting: ObservedResponse[] = [];
  #isDraining = false;

  constructor(
    private readonly client: Client,
    private readonly metrics: Metrics,
  ) {}

  add(response: ObservedResponse): void {
    if (this.#waiting.length >= CAPACITY) {
      this.metrics.droppedResponses++;
      return;
    }
    this.#waiting.push(response);
    if (!this.#isDraining) {
      void this.#drain();
    }
  }

  async #drain(): Promise<void> {
    this.#isDraining = true;
    while (this.#waiting.length > 0) {
      if (this.#waiting.length < BATCH_SIZE) {
        await sleep(GATHER_TIME);
      }
      const batch = this.#waiting.splice(0, BATCH_SIZE);
      try {
        await this.client.responses(batch);
      } catch {
        // A retry could count the batch twice.
        this.metrics.droppedResponses += batch.length;
      }
    }
    this.#isDraining = false;
  }
}
