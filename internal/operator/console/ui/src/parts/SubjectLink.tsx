import { isHidden, readable } from '../format';
import { href } from '../route';

export function SubjectLink({ subject }: { subject?: string }) {
  if (!subject) return '–';
  if (isHidden(subject)) return <span class="quiet">{subject}</span>;
  return (
    <a class="subject" href={href('subject', { q: subject })}>
      <bdi>{readable(subject)}</bdi>
    </a>
  );
}
