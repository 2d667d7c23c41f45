import type { ComponentChildren } from 'preact';
import type { Tone } from './Badge';

export function Notice({ tone, action, children }: { tone: Tone; action?: ComponentChildren; children: ComponentChildren }) {
  return (
    <div class={`notice ${tone}`}>
      <span>{children}</span>
      {action}
    </div>
  );
}
