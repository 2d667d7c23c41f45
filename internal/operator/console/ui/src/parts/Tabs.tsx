import { href, type Query } from '../route';

interface Props {
  page: string;
  query: Query;
  name: string;
  options: Record<string, string>;
}

/** Links that set one parameter of a page. */
export function Tabs({ page, query, name, options }: Props) {
  return (
    <nav class="tabs" aria-label={name}>
      {Object.entries(options).map(([value, label]) => (
        <a key={value} href={href(page, { ...query, [name]: value })} aria-current={(query[name] ?? '') === value ? 'true' : undefined}>
          {label}
        </a>
      ))}
    </nav>
  );
}
