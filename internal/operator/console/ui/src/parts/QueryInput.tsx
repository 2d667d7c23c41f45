import { useLayoutEffect, useRef } from 'preact/hooks';

/** A field that shows a parameter of the page, and otherwise keeps what is being typed. */
export function QueryInput({ name, label, value = '' }: { name: string; label: string; value?: string }) {
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    if (input.current) input.current.value = value;
  }, [value]);
  return <input ref={input} type="search" name={name} placeholder={label} aria-label={label} autocomplete="off" />;
}
