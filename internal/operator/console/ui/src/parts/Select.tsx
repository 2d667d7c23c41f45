import { useLayoutEffect, useRef } from 'preact/hooks';

interface Props {
  name: string;
  label?: string;
  options: Record<string, string>;
  chosen?: string;
}

/** Leaves the choice to the browser after the first showing, so that a refresh does not undo it. */
export function Select({ name, label, options, chosen }: Props) {
  const select = useRef<HTMLSelectElement>(null);
  useLayoutEffect(() => {
    if (select.current && chosen !== undefined) select.current.value = chosen;
  }, [chosen]);
  return (
    <select ref={select} name={name} aria-label={label}>
      {Object.entries(options).map(([value, text]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
    </select>
  );
}
