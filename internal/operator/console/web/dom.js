// The parts that pages are built from. Text only ever becomes text nodes.

import { now } from './api.js';

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) element.addEventListener(name.slice(2), value);
    else if ((value ?? false) !== false) element.setAttribute(name, value === true ? '' : value);
  }
  return put(element, children);
}

// put replaces an element's children, leaving out those that are false or empty.
export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(child => child || child === 0));
  return element;
}

// h('p.quiet', {title: 'x'}, 'text'): the attributes may be left out.
export function h(tag, ...children) {
  const [name, ...classes] = tag.split('.');
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  return fill(document.createElement(name), { class: classes.join(' '), ...attributes }, children);
}

export const svg = (tag, attributes, ...children) => fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

export const number = n => n.toLocaleString('en');

export const href = (page, query = {}) => '#' + page + '?' + new URLSearchParams(Object.entries(query).filter(([, value]) => value));

// readable undoes a subject's percent-encoding, unless that would hide or reorder something.
export function readable(subject) {
  try {
    const text = decodeURIComponent(subject);
    return /[\p{C}\p{Zl}\p{Zp}]/u.test(text) ? subject : text;
  } catch {
    return subject;
  }
}

export const subjectLink = subject => subject && h('a.subject', { href: href('subject', { q: subject }) }, h('bdi', readable(subject)));

export const note = text => text && h('bdi.note', text);

const tones = {
  banned: 'bad', limited: 'bad', ban: 'bad', site_ban: 'bad', deny: 'bad', stuffing: 'bad', targeted: 'bad',
  ok: 'good', allow: 'good', unban: 'good', challenged: 'warn', would_ban: 'warn', shadow: 'warn',
};

export const badge = (word, tone = tones[word] ?? 'plain') => h('span.badge.' + tone, word.replaceAll('_', ' '));

export function duration(milliseconds) {
  const seconds = Math.ceil(milliseconds / 1000);
  const parts = [[Math.floor(seconds / 86400), 'd'], [Math.floor(seconds / 3600) % 24, 'h'], [Math.floor(seconds / 60) % 60, 'm'], [seconds % 60, 's']];
  const first = parts.findIndex(([n]) => n > 0);
  return first < 0 ? 'ended' : parts.slice(first, first + 2).filter(([n]) => n).map(part => part.join('')).join(' ');
}

const timeLeft = until => duration(Date.parse(until) - now());

export const countdown = (until, never = 'for good') =>
  until ? h('time.countdown', { datetime: until, title: new Date(until).toLocaleString() }, timeLeft(until)) : h('span.quiet', never);

setInterval(() => document.querySelectorAll('.countdown').forEach(time => { time.textContent = timeLeft(time.dateTime); }), 1000);

export const moment = time => h('time', { datetime: time, title: time },
  new Date(time).toLocaleString(undefined, { month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit', second: '2-digit', hourCycle: 'h23' }));

export function meter(value, max) {
  const part = h('i');
  part.style.width = Math.min(100, 100 * value / max) + '%';
  return h('span.meter', part);
}

export const heading = (title, subtitle, ...actions) =>
  h('header.heading', h('div', h('h1', { tabindex: -1 }, title), subtitle && h('p.quiet', subtitle)), h('div.actions', actions));

export const card = (title, ...content) => h('section.card', title && h('h2', title), content);

export const empty = (title, hint) => h('div.empty', h('strong', title), h('p', hint));

export const notice = (tone, ...content) => h('div.notice.' + tone, content);

export const button = (label, onclick, kind = '') => h('button', { type: 'button', class: kind, onclick }, label);

export const field = (label, control, hint) => h('label.field', h('span', label), control, hint && h('small.quiet', hint));

export const select = (attributes, options, chosen) =>
  h('select', attributes, Object.entries(options).map(([value, label]) => h('option', { value, selected: value === chosen }, label)));

// tabs are links that set one parameter of a page.
export const tabs = (page, query, name, options) => h('nav.tabs', { 'aria-label': name }, Object.entries(options).map(([value, label]) =>
  h('a', { href: href(page, { ...query, [name]: value }), 'aria-current': (query[name] ?? '') === value && 'true' }, label)));

export function filter(page, query, label) {
  const input = h('input', { type: 'search', value: query.search, placeholder: label, 'aria-label': label });
  return h('form.filter', { onsubmit(event) { event.preventDefault(); location.hash = href(page, { ...query, search: input.value }); } }, input);
}

// columns maps each heading to a function of a row. On a phone a row becomes a block, labelled by the headings.
const rowsOf = (columns, rows) => rows.map(row => h('tr', Object.entries(columns).map(([label, cell]) => h('td', { 'data-label': label }, [cell(row)]))));

export const table = (columns, rows) =>
  h('table', h('thead', h('tr', Object.keys(columns).map(label => h(label ? 'th' : 'td', label)))), h('tbody', rowsOf(columns, rows)));

// pagedTable calls load(cursor), which resolves to {rows, next}. A page may be empty before the end.
export async function pagedTable(columns, load, whenEmpty) {
  const fetchRows = async cursor => {
    const page = await load(cursor);
    return page.rows.length || !page.next ? page : fetchRows(page.next);
  };
  let page = await fetchRows('');
  if (!page.rows.length) return whenEmpty;
  const list = table(columns, page.rows);
  const more = h('div.more', { hidden: !page.next }, button('Show more', async event => {
    event.target.disabled = true;
    try {
      page = await fetchRows(page.next);
      list.tBodies[0].append(...rowsOf(columns, page.rows));
    } catch (error) {
      toast(error.message);
    }
    event.target.disabled = false;
    more.hidden = !page.next;
  }));
  return [list, more];
}

export function toast(text) {
  const message = h('div.toast', text);
  document.querySelector('.toasts')?.append(message);
  setTimeout(() => message.remove(), 6000);
}

export const refresh = () => dispatchEvent(new Event('refresh'));

// ask opens a form in a dialog. act gets its values and resolves to what to tell the operator.
export function ask(title, content, verb, act, kind = 'primary') {
  const problem = h('p.problem', { role: 'alert' });
  const submit = h('button.' + kind, verb);
  const dialog = h('dialog', { 'aria-label': title, onclose: () => dialog.remove() }, h('form', {
    async onsubmit(event) {
      event.preventDefault();
      submit.disabled = true;
      try {
        toast(await act(Object.fromEntries([...new FormData(event.target)].filter(([, value]) => value))));
        dialog.close();
        refresh();
      } catch (error) {
        problem.textContent = error.message;
        submit.disabled = false;
      }
    },
  }, h('h2', title), content, problem, h('div.actions', button('Cancel', () => dialog.close()), submit)));
  document.body.append(dialog);
  dialog.showModal();
}

export const reasonField = () => field('Reason', h('input', { name: 'reason', maxlength: 500, autocomplete: 'off' }), 'Kept in the audit trail, with your name.');

export const diffView = diff => h('pre.diff', { tabindex: 0 }, diff.trimEnd().split('\n').slice(2).map(line =>
  h('span', { class: { '+': 'added', '-': 'removed', '@': 'quiet' }[line[0]] }, line + '\n')));
