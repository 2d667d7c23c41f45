import type { ComponentChildren } from 'preact';
import { href, type Query } from '../route';

interface Props {
  page: string;
  query: Query;
  children: ComponentChildren;
}

/** A form whose controls are parameters of a page. */
export function Filter({ page, query, children }: Props) {
  function apply(event: Event) {
    event.preventDefault();
    const values = Object.fromEntries(new FormData(event.currentTarget as HTMLFormElement)) as Query;
    location.hash = href(page, { ...query, ...values });
  }

  function applyChoice(event: Event) {
    if (event.target instanceof HTMLSelectElement) apply(event);
  }

  return (
    <form class="filter" onSubmit={apply} onChange={applyChoice}>
      {children}
      <button type="submit" hidden>
        Filter
      </button>
    </form>
  );
}
