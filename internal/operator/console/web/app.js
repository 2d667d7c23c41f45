// Signing in, the frame around the pages, and moving between them.

import { get, post, session } from './api.js';
import attacks from './attacks.js';
import audit from './audit.js';
import bans from './bans.js';
import { button, field, h, href, notice, put, refresh, svg, toast } from './dom.js';
import { dropDraft } from './draft.js';
import lists from './lists.js';
import overview from './overview.js';
import policy from './policy.js';
import review from './review.js';
import shadow from './shadow.js';
import subject from './subject.js';
import { clear, main, show, staleNotice } from './view.js';

const pages = { overview, subject, attacks, bans, review, shadow, lists, policy, audit };

const menu = {
  overview: ['Overview', 'M4 20V10M10 20V4M16 20v-7M21 20H3'],
  attacks: ['Attacks', 'M13 3L5 14h6l-1 7 8-11h-6z'],
  bans: ['Bans', 'M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM5.7 5.7l12.6 12.6'],
  review: ['Review', 'M9 12l2 2 4-5M5 4h14v16H5z'],
  shadow: ['Shadow', 'M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 3v18M12 9l6-3M12 15l9-4'],
  lists: ['Lists', 'M9 6h12M9 12h12M9 18h12M4 6h.01M4 12h.01M4 18h.01'],
  policy: ['Policy', 'M12 3l8 3v6c0 4.5-3.4 8-8 9-4.6-1-8-4.5-8-9V6z'],
  audit: ['Audit', 'M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 7v5l3 2'],
};

const brand = () => h('div.brand', h('img', { src: 'icon.svg', alt: '' }), 'iplock');

const search = h('input', { id: 'search', type: 'search', autocomplete: 'off', spellcheck: 'false', placeholder: 'Account, address or reference', 'aria-label': 'Look up' });

function route() {
  const [name, query] = location.hash.slice(1).split('?');
  return { name: Object.hasOwn(pages, name) ? name : 'overview', query: Object.fromEntries(new URLSearchParams(query)) };
}

function render() {
  if (!session.name) return;
  const { name, query } = route();
  document.title = `${menu[name]?.[0] ?? 'Look up'} · iplock`;
  document.querySelectorAll('.menu a').forEach(link => { link.ariaCurrent = link.hash === '#' + name ? 'page' : null; });
  show(pages[name], query, { navigated: true });
}

function switchTheme() {
  const dark = (localStorage.theme ?? (matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light')) === 'dark';
  document.documentElement.style.colorScheme = localStorage.theme = dark ? 'light' : 'dark';
}

function enter(who) {
  Object.assign(session, who);
  const lookUp = event => {
    event.preventDefault();
    const target = href('subject', { q: search.value });
    if (location.hash === target) refresh(); else location.hash = target;
  };
  put(document.body, h('div.frame',
    h('aside', brand(),
      h('nav.menu', { 'aria-label': 'Pages' }, Object.entries(menu).map(([name, [label, d]]) =>
        h('a', { href: '#' + name }, svg('svg', { viewBox: '0 0 24 24', 'aria-hidden': 'true' }, svg('path', { d })), label))),
      h('div.account', h('div', h('b', who.name), h('span.quiet', ' ' + who.role + (who.scenes ? ' in ' + who.scenes.join(', ') : ''))),
        h('div.actions', button('Theme', switchTheme, 'small'), button('Sign out', signOut, 'small')))),
    h('div.content', who.demo && notice('warn', h('b', 'Demo. '), 'These users and attacks are simulated, and nothing is kept.'),
      h('form.search', { role: 'search', onsubmit: lookUp }, search, h('kbd', '/')), main)),
  staleNotice, h('div.toasts', { role: 'status' }));
  render();
}

async function signOut() {
  dropDraft();
  try {
    await post('session/end');
    signIn();
  } catch (error) {
    toast('You are still signed in. ' + error.message, 'bad');
  }
}

function signIn(error) {
  session.name = '';
  const token = h('input', { id: 'token', type: 'password', required: true, autocomplete: 'current-password' });
  const problem = h('p.problem', { role: 'alert' }, error?.status !== 401 && error?.message);
  const onsubmit = event => {
    event.preventDefault();
    post('session', { token: token.value.trim() }).then(enter, error => { problem.textContent = error.message; });
  };
  clear();
  search.value = '';
  const otherWay = h('p');
  get('session/ways').then(ways => put(otherWay, ways.single_sign_on && button('Use single sign-on', () => location.assign(ways.single_sign_on), 'primary')), () => {});
  put(document.body, h('form.card.door', { onsubmit }, brand(), h('h1', 'Sign in'), otherWay,
    field('Operator token', token, 'Yours from IPLOCK_ADMIN_TOKENS, or the one that iplock serve showed at its first start.'), problem, h('button.primary', 'Sign in')));
  token.focus();
}

addEventListener('hashchange', render);
addEventListener('keydown', event => {
  if (event.key !== '/' || event.target.matches('input, textarea, select')) return;
  event.preventDefault();
  search.select();
});

document.documentElement.style.colorScheme = localStorage.theme ?? '';
session.onEnded = signIn;
get('session').then(enter, signIn);
