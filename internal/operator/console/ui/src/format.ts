export function number(n: number): string {
  return n.toLocaleString('en');
}

export function plural(n: number, one: string, many = `${one}s`): string {
  return `${number(n)} ${n === 1 ? one : many}`;
}

/** Undoes a subject's percent-encoding, unless that would hide or reorder something. */
export function readable(subject: string): string {
  try {
    const text = decodeURIComponent(subject);
    return /[\p{C}\p{Zl}\p{Zp}]/u.test(text) ? subject : text;
  } catch {
    return subject;
  }
}

/** A subject in brackets is one that this operator is not shown. */
export function isHidden(subject: string): boolean {
  return subject.includes('(');
}

export function isAccount(subject: string): boolean {
  return /^account:[^,]*$/.test(subject);
}

export function isAddress(subject: string): boolean {
  return !/^[\w-]+:[^:]*$/.test(subject) && !subject.includes(',');
}

/** Gives the two largest units, such as "1h 59m". */
export function duration(milliseconds: number): string {
  const seconds = Math.ceil(milliseconds / 1000);
  const parts: [number, string][] = [
    [Math.floor(seconds / 86400), 'd'],
    [Math.floor(seconds / 3600) % 24, 'h'],
    [Math.floor(seconds / 60) % 60, 'm'],
    [seconds % 60, 's'],
  ];
  const first = parts.findIndex(([n]) => n > 0);
  if (first < 0) return 'none';
  const shown = parts.slice(first, first + 2).filter(([n]) => n > 0);
  return shown.map((part) => part.join('')).join(' ');
}

/** Returns a form's fields that are not empty. */
export function valuesOf(form: HTMLFormElement): Values {
  const values: Values = {};
  for (const [name, value] of new FormData(form)) {
    if (value && typeof value === 'string') values[name] = value;
  }
  return values;
}

export type Values = Record<string, string | undefined>;
