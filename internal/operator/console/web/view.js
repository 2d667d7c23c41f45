// @ts-check
// Loading, refreshing and focus, for every page alike.

import { now } from './api.js';
import { button, h, heading, notice, put, refresh } from './dom.js';

/**
 * @typedef {Record<string, string>} Query
 * @typedef {((query: Query) => Promise<unknown[]>) & {isForm?: boolean}} Page
 * @typedef {{key: string, index: number}} Place
 */

const refreshInterval = 5000;
const controls = 'a[href], button, input, select, textarea, summary';

export const main = /** @type {HTMLElement} */ (h('main'));

/** Says that what is shown is old. It floats, so that it moves nothing. */
export const staleNotice = /** @type {HTMLElement} */ (h('div.stale', { role: 'alert', hidden: true }));

/** @type {{page: Page, query: Query, loaded: number} | undefined} */
let shown;
let turn = 0;
let loading = false;
/** @type {Place | undefined} where the focus last was within the page */
let place;

/** @param {Element} control */
const keyOf = control => [control.closest('[data-key]')?.getAttribute('data-key'), control.getAttribute('aria-label') ?? control.textContent].join(' ');

/** @returns {HTMLElement[]} */
const allControls = () => [.../** @type {NodeListOf<HTMLElement>} */ (main.querySelectorAll(controls))];

main.addEventListener('focusin', event => {
  const control = /** @type {HTMLElement} */ (event.target);
  const index = allControls().indexOf(control);
  place = index < 0 ? undefined : { key: keyOf(control), index };
});

/** Gives the focus to the same control or, if its row has gone, to the one that has taken its place. */
function restoreFocus() {
  if (!place || document.activeElement !== document.body) return;
  const { key, index } = place;
  const all = allControls();
  const control = all.find(other => keyOf(other) === key) ?? all[Math.min(index, all.length - 1)];
  control?.focus({ preventScroll: true });
}

/**
 * Replaces only the parts that differ, so that what is being typed or chosen stays.
 * @param {unknown[]} content
 * @param {boolean} isSameQuery A part of another query may look the same, but its handlers act on that one.
 */
function redraw(content, isSameQuery) {
  const fresh = /** @type {HTMLElement} */ (h('div', content));
  const opened = [...main.querySelectorAll('details[open] > summary')].map(keyOf);
  fresh.querySelectorAll('summary').forEach(summary => summary.parentElement?.toggleAttribute('open', opened.includes(keyOf(summary))));
  const parts = [...fresh.children].map(part => [...main.children].find(old => isSameQuery && old.isEqualNode(part)) ?? part);
  const hadFocus = main.contains(document.activeElement) || document.activeElement === document.body;
  const scrolled = scrollY;
  [...main.children].filter(old => !parts.includes(old)).forEach(old => old.remove());
  parts.forEach((part, i) => {
    if (main.children[i] !== part) main.insertBefore(part, main.children[i] ?? null);
  });
  scrollTo({ top: scrolled });
  if (hadFocus && !document.querySelector('dialog[open]')) restoreFocus();
}

/** @param {string} why empty once the page is current again */
function markStale(why) {
  const since = shown && new Date(shown.loaded).toLocaleTimeString();
  put(staleNotice, why && notice('warn', h('span', h('b', `Out of date: this is how things were at ${since}. `), why), button('Try again', refresh, 'small')));
  staleNotice.hidden = !why;
  main.classList.toggle('old', Boolean(why));
}

/**
 * Shows a page. If the one that is shown cannot be loaded again, it stays and is marked as out of date.
 * @param {Page} page
 * @param {Query} query
 * @param {{navigated?: boolean, quietly?: boolean}} how
 */
export async function show(page, query, { navigated = false, quietly = false } = {}) {
  const mine = ++turn;
  loading = true;
  const slow = setTimeout(() => main.setAttribute('aria-busy', String(mine === turn)), quietly ? 2000 : 150);
  /** @type {unknown[] | undefined} */
  let content;
  let problem = '';
  try {
    content = await page(query);
  } catch (error) {
    problem = /** @type {Error} */ (error).message;
  }
  clearTimeout(slow);
  if (mine !== turn) return;
  loading = false;
  main.removeAttribute('aria-busy');
  if (!content && !navigated && shown?.loaded) {
    markStale(problem);
    return;
  }
  const isSamePage = shown?.page === page && shown.query.q === query.q;
  const isSameQuery = JSON.stringify(shown?.query) === JSON.stringify(query);
  shown = { page, query, loaded: content ? now() : 0 };
  markStale('');
  content ??= [heading('That did not work'), notice('bad', h('span', problem), button('Try again', refresh, 'small'))];
  if (isSamePage && !page.isForm) {
    redraw(content, isSameQuery);
    return;
  }
  put(main, content);
  if (!navigated) {
    restoreFocus();
    return;
  }
  scrollTo({ top: 0 });
  main.querySelector('h1')?.focus();
}

/** Forgets the page, as at sign-out. */
export function clear() {
  turn++;
  shown = undefined;
  loading = false;
  markStale('');
  put(main);
}

/** @param {boolean} quietly */
function reload(quietly) {
  if (shown && !(quietly && (loading || document.hidden || shown.page.isForm))) show(shown.page, shown.query, { quietly });
}

setInterval(() => reload(true), refreshInterval);
addEventListener('refresh', () => reload(false));
addEventListener('ended', () => reload(true));
document.addEventListener('visibilitychange', () => reload(true));
