// Signing in, the frame around the pages, and moving between them.

import { get, post, session } from './api.js';
import audit from './audit.js';
import bans from './bans.js';
import { button, field, h, heading, href, notice, put, refresh, svg } from './dom.js';
import lists from './lists.js';
import overview from './overview.js';
import policy from './policy.js';
import subject from './subject.js';

const pages = { overview, subject, bans, lists, policy, audit };

const menu = {
  overview: ['Overview', 'M4 20V10M10 20V4M16 20v-7M21 20H3'],
  bans: ['Bans', 'M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM5.7 5.7l12.6 12.6'],
  lists: ['Lists', 'M9 6h12M9 12h12M9 18h12M4 6h.01M4 12h.01M4 18h.01'],
  policy: ['Policy', 'M12 3l8 3v6c0 4.5-3.4 8-8 9-4.6-1-8-4.5-8-9V6z'],
  audit: ['Audit', 'M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 7v5l3 2'],
};

const brand = () => h('div.brand', h('img', { src: 'icon.svg', alt: '' }), 'iplock');

const main = h('main');
const search = h('input', { id: 'search', type: 'search', autocomplete: 'off', spellcheck: 'false', placeholder: 'Account, address or reference', 'aria-label': 'Look up' });
let turn = 0;

function route() {
  const [name, query] = location.hash.slice(1).split('?');
  return { name: Object.hasOwn(pages, name) ? name : 'overview', query: Object.fromEntries(new URLSearchParams(query)) };
}

async function render(moveFocus) {
  if (!session.name) return;
  const { name, query } = route();
  const mine = ++turn;
  const content = await pages[name](query).catch(error => [heading('That did not work'), notice('bad', h('span', error.message), button('Try again', refresh, 'small'))]);
  if (mine !== turn) return;
  put(main, content);
  document.title = `${menu[name]?.[0] ?? 'Look up'} · iplock`;
  document.querySelectorAll('.menu a').forEach(link => { link.ariaCurrent = link.hash === '#' + name ? 'page' : null; });
  if (moveFocus) main.querySelector('h1').focus();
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
      h('div.account', h('div', h('b', who.name), h('span.quiet', ' ' + who.role)),
        h('div.actions', button('Theme', switchTheme, 'small'), button('Sign out', () => post('session/end').then(signIn), 'small')))),
    h('div.content', h('form.search', { role: 'search', onsubmit: lookUp }, search, h('kbd', '/')), main)),
  h('div.toasts', { role: 'status' }));
  render();
}

function signIn() {
  session.name = '';
  const token = h('input', { id: 'token', type: 'password', required: true, autocomplete: 'current-password' });
  const problem = h('p.problem', { role: 'alert' });
  const onsubmit = event => {
    event.preventDefault();
    post('session', { token: token.value.trim() }).then(enter, error => { problem.textContent = error.message; });
  };
  put(main);
  put(document.body, h('form.card.door', { onsubmit }, brand(), h('h1', 'Sign in'),
    field('Operator token', token, 'Yours from IPLOCK_ADMIN_TOKENS, or the one that iplock serve showed at its first start.'), problem, h('button.primary', 'Sign in')));
  token.focus();
}

addEventListener('hashchange', () => render(true));
addEventListener('refresh', () => render(true));
addEventListener('keydown', event => {
  if (event.key !== '/' || event.target.matches('input, textarea, select')) return;
  event.preventDefault();
  search.select();
});
// A page is not redrawn under someone who is moving through it by keyboard.
setInterval(() => pages[route().name].refreshes && !document.hidden && !main.querySelector('a:focus-visible') && render(), 5000);

document.documentElement.style.colorScheme = localStorage.theme ?? '';
session.onEnded = signIn;
get('session').then(enter, signIn);
