// When a row goes, the keyboard should stay where it was, and not fall back to the top of the page.

let lastIndex = -1;

function controls(): HTMLElement[] {
  return [...document.querySelectorAll<HTMLElement>('main :is(a[href], button, input, select, textarea, summary)')];
}

export function noteFocus(event: FocusEvent): void {
  lastIndex = controls().indexOf(event.target as HTMLElement);
}

/** Gives a focus that was lost to the control that has taken its place. */
export function restoreFocus(): void {
  if (lastIndex < 0 || document.activeElement !== document.body) return;
  const all = controls();
  all[Math.min(lastIndex, all.length - 1)]?.focus({ preventScroll: true });
}
