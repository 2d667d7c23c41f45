import type { ComponentChildren } from 'preact';
import { number } from '../format';

export function Meter({ value, max, children }: { value: number; max: number; children?: ComponentChildren }) {
  const width = `${Math.min(100, (100 * value) / max)}%`;
  return (
    <span class="amount">
      <span class="meter">
        <i style={{ width }} />
      </span>
      {children ?? number(value)}
    </span>
  );
}
