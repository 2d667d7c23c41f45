import { readable } from '../format';

/** A subject as text, which cannot reorder the words around it. */
export function Name({ subject }: { subject: string }) {
  return <bdi class="subject">{readable(subject)}</bdi>;
}
