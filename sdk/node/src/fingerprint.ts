import { createHmac, randomBytes } from 'node:crypto';
import type { Logger } from './telemetry.js';

/** Lets the daemon recognise a repeated password without learning it. */
export class Fingerprints {
  #secret: string | Buffer | undefined;

  constructor(
    secret: string | Buffer | undefined,
    private readonly logger: Logger,
  ) {
    this.#secret = secret;
  }

  of(password: string): string {
    if (!this.#secret?.length) {
      this.#secret = randomBytes(32);
      this.logger.warn('iplock: IPLOCK_SECRET is not set, so a repeated password is recognised by one process only');
    }
    return createHmac('sha256', this.#secret).update(password).digest('hex');
  }
}
