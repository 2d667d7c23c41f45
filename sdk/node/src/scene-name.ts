import { createHash } from 'node:crypto';

const MAX_LENGTH = 64;
const DIGEST_LENGTH = 8;

/** Turns `GET /orders/:id` into `GET_orders_id`. Where more than that punctuation is lost, a digest keeps names apart. */
export function sceneName(route: string): string {
  const words = route.match(/[A-Za-z0-9-]+/g) ?? [];
  const name = words.join('_');
  if (name.length <= MAX_LENGTH && !/[^A-Za-z0-9/: -]/.test(route)) {
    return name;
  }
  const digest = createHash('sha256').update(route).digest('hex').slice(0, DIGEST_LENGTH);
  return `${name.slice(0, MAX_LENGTH - DIGEST_LENGTH - 1)}_${digest}`;
}
