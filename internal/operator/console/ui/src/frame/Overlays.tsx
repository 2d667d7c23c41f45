import type { ComponentChild } from 'preact';
import { useState } from 'preact/hooks';
import { useEvent } from '../hooks';
import type { Toast } from '../overlays';

/** A longer text stays longer. */
function lifeOf({ text }: Toast): number {
  return 5000 + 60 * text.length;
}

export function Overlays() {
  const [dialog, setDialog] = useState<ComponentChild>(null);
  const [toasts, setToasts] = useState<Toast[]>([]);
  useEvent('dialog', (event: CustomEvent<ComponentChild>) => setDialog(event.detail));
  useEvent('hashchange', () => setDialog(null));
  useEvent('toast', ({ detail }: CustomEvent<Toast>) => {
    setToasts((shown) => [...shown.slice(-2), detail]);
    setTimeout(() => setToasts((shown) => shown.filter((other) => other !== detail)), lifeOf(detail));
  });
  return (
    <>
      {dialog}
      <div class="toasts" role="status">
        {toasts.map((shown) => (
          <div key={shown} class={shown.isBad ? 'toast bad' : 'toast'}>
            {shown.text}
          </div>
        ))}
      </div>
    </>
  );
}
