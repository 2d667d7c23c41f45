import { number } from '../format';
import { CauseWords } from '../parts/CauseWords';
import type { Cause } from '../types';

export function CauseList({ causes, more = 0 }: { causes: Cause[]; more?: number }) {
  return (
    // A long one scrolls, which the keyboard must be able to do
    <ul tabIndex={causes.length > 5 ? 0 : undefined}>
      {causes.map((cause) => (
        <li key={cause.subject + cause.text}>
          <CauseWords cause={cause} />
        </li>
      ))}
      {more > 0 && <li>and {number(more)} more</li>}
    </ul>
  );
}
