import type { ComponentChildren } from 'preact';
import { useRef } from 'preact/hooks';
import { messageOf } from '../api';
import { toast } from '../overlays';

export type ButtonKind = 'primary' | 'danger' | 'small';

interface Props {
  kind?: ButtonKind;
  onClick: () => unknown;
  children: ComponentChildren;
}

/** Ignores clicks while an earlier one is at work, and shows why that one failed. */
export function Button({ kind, onClick, children }: Props) {
  const isBusy = useRef(false);

  async function click() {
    if (isBusy.current) return;
    isBusy.current = true;
    try {
      await onClick();
    } catch (error) {
      toast(messageOf(error), true);
    }
    isBusy.current = false;
  }

  return (
    <button type="button" class={kind} onClick={click}>
      {children}
    </button>
  );
}
