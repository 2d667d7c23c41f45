import { plainResponse, RefusedError } from './errors.js';

const MAX_SUBJECT_LENGTH = 8192;

/** A parsed body can hold a list or an object, which a database may match though iplock cannot count it. */
export function textOf(value: unknown): string {
  if (typeof value !== 'string' && typeof value !== 'number') {
    throw new RefusedError(plainResponse(400));
  }
  return String(value);
}

/** An account or a key. The daemon may hang up on a huge call, which would look like an outage. */
export function subjectOf(value: unknown): string {
  const text = textOf(value);
  if (text.length > MAX_SUBJECT_LENGTH) {
    throw new RefusedError(plainResponse(400));
  }
  return text;
}
