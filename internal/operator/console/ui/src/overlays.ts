// Dialogs and toasts are shown apart from the page, so that they outlive the row that they are about.

import type { ComponentChild } from 'preact';

export interface Toast {
  text: string;
  isBad: boolean;
}

/** Replaces any dialog that is open. Null closes it. */
export function openDialog(dialog: ComponentChild): void {
  dispatchEvent(new CustomEvent('dialog', { detail: dialog }));
}

export function toast(text: string, isBad = false): void {
  dispatchEvent(new CustomEvent<Toast>('toast', { detail: { text, isBad } }));
}
