// The page and its parameters are in the URL's fragment, such as #lists?effect=deny.

import { useState } from 'preact/hooks';
import { useEvent } from './hooks';

export type Query = Record<string, string | undefined>;
export interface Route {
  page: string;
  query: Query;
}

export function encodeQuery(query: Query): string {
  const params = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    if (value) params.set(name, value);
  }
  return params.toString();
}

export function href(page: string, query: Query = {}): string {
  return `#${page}?${encodeQuery(query)}`;
}

function currentRoute(): Route {
  const [page, query] = location.hash.slice(1).split('?');
  return { page, query: Object.fromEntries(new URLSearchParams(query)) };
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEvent('hashchange', () => setRoute(currentRoute()));
  return route;
}
