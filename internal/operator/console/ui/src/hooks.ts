import { useLayoutEffect, useRef } from 'preact/hooks';

/** Listens on the window for as long as the component is shown. The handler is always the latest one. */
export function useEvent<E extends Event>(name: string, handle: (event: E) => void): void {
  const latest = useRef(handle);
  latest.current = handle;
  useLayoutEffect(() => {
    const listener = (event: Event) => latest.current(event as E);
    addEventListener(name, listener);
    return () => removeEventListener(name, listener);
  }, [name]);
}

/** Makes whatever is shown load again. */
export function refresh(): void {
  dispatchEvent(new Event('refresh'));
}
