import { createHmac, randomBytes } from 'node:crypto';
import { networkOf } from './network.js';

const ACCOUNT_LIMIT = 10;
const ADDRESS_LIMIT = 20;
const WINDOW = 15 * 60_000;
const SLOTS = 65_536;

/** The guesses in one slot, until a time. */
interface Count {
  guesses: number;
  until: number;
}

export type Reservation = { allowed: true; takeBack(): void } | { allowed: false; retryAfter: number };

/** Caps guesses in this process while the daemon cannot. */
export class LocalLimiter {
  readonly #accounts = new Table(ACCOUNT_LIMIT);
  readonly #addresses = new Table(ADDRESS_LIMIT);

  /** Counts a guess before its check, so that parallel ones get nothing for free. */
  reserve(account: string, address: string): Reservation {
    const now = performance.now();
    const byAccount = this.#accounts.countOf(fold(account), now);
    const byAddress = this.#addresses.countOf(networkOf(address), now);
    const wait = Math.max(this.#accounts.waitOf(byAccount, now), this.#addresses.waitOf(byAddress, now));
    if (wait > 0) {
      return { allowed: false, retryAfter: Math.ceil(wait / 1000) };
    }
    byAccount.guesses++;
    byAddress.guesses++;
    return {
      allowed: true,
      takeBack() {
        byAccount.guesses--;
        byAddress.guesses--;
      },
    };
  }
}

/** Subjects that share a slot share a count, so junk can neither grow the table nor evict a victim. */
class Table {
  readonly #slots = new Map<number, Count>();
  // The key keeps an attacker from choosing names that share a victim's slot.
  readonly #key = randomBytes(32);

  constructor(private readonly limit: number) {}

  countOf(subject: string, now: number): Count {
    const slot = createHmac('sha256', this.#key).update(subject).digest().readUInt32BE() % SLOTS;
    const count = this.#slots.get(slot);
    if (count && count.guesses > 0 && now < count.until) {
      return count;
    }
    const fresh = { guesses: 0, until: now + WINDOW };
    this.#slots.set(slot, fresh);
    return fresh;
  }

  waitOf(count: Count, now: number): number {
    return count.guesses < this.limit ? 0 : count.until - now;
  }
}

function fold(account: string): string {
  return account.normalize('NFKC').trim().toUpperCase().toLowerCase();
}
