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

// A subject in brackets is one that this operator is not shown.
export const isHidden = subject => subject.includes('(');

export const subjectLink = subject => subject && (isHidden(subject) ? h('span.quiet', subject)
  : h('a.subject', { href: href('subject', { q: subject }) }, h('bdi', readable(subject))));

export const causeWords = (cause, name = subject => h('bdi.subject', readable(subject))) =>
  [name(cause.subject), ' ', h('bdi', cause.text), '.', cause.until && [' Time left: ', h('b', countdown(cause.until)), '.']];

export const note = text => text && h('bdi.note', text);

const tones = {
  banned: 'bad', limited: 'bad', ban: 'bad', site_ban: 'bad', deny: 'bad', stuffing: 'bad', targeted: 'bad',
  refused: 'bad', failure: 'warn', success: 'good', ok: 'good', allow: 'good', unban: 'good', challenged: 'warn', full: 'warn', depends: 'warn', would_ban: 'warn', shadow: 'warn',
};

export const badge = (word, tone = tones[word] ?? 'plain') => h('span.badge.' + tone, word.replaceAll('_', ' '));

export function duration(milliseconds) {
  const seconds = Math.ceil(milliseconds / 1000);
  const parts = [[Math.floor(seconds / 86400), 'd'], [Math.floor(seconds / 3600) % 24, 'h'], [Math.floor(seconds / 60) % 60, 'm'], [seconds % 60, 's']];
  const first = parts.findIndex(([n]) => n > 0);
  return first < 0 ? 'none' : parts.slice(first, first + 2).filter(([n]) => n).map(part => part.join('')).join(' ');
}

const timeLeft = until => duration(Date.parse(until) - now());

export const countdown = (until, never = 'for good') =>
  until ? h('time.countdown', { datetime: until, title: new Date(until).toLocaleString() }, timeLeft(until)) : h('span.quiet', never);

// The page is loaded again when something on it ends.
setInterval(() => document.querySelectorAll('.countdown').forEach(time => {
  time.textContent = timeLeft(time.dateTime);
  const over = now() - Date.parse(time.dateTime);
  if (over > 0 && over < 3000) dispatchEvent(new Event('ended'));
}), 1000);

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

export const figure = (label, value, link) => h(link ? 'a.card' : 'div.card', { href: link }, h('div.figure', h('span.quiet', label), h('strong', value)));

export const empty = (title, hint) => h('div.empty', h('strong', title), h('p', hint));

export const notice = (tone, ...content) => h('div.notice.' + tone, content);

export const button = (label, onclick, kind = '') => h('button', { type: 'button', class: kind, onclick }, label);

export const field = (label, control, hint) => h('label.field', h('span', label), control, hint && h('small.quiet', hint));

export const select = (attributes, options, chosen) =>
  h('select', attributes, Object.entries(options).map(([value, label]) => h('option', { value, selected: value === chosen }, label)));

// tabs are links that set one parameter of a page.
export const tabs = (page, { rows, ...query }, name, options) => h('nav.tabs', { 'aria-label': name }, Object.entries(options).map(([value, label]) =>
  h('a', { href: href(page, { ...query, [name]: value }), 'aria-current': (query[name] ?? '') === value && 'true' }, label)));

// filter is a form whose controls are parameters of a page. The first is its text.
export function filter(page, { rows, ...query }, label, ...more) {
  const apply = form => { location.hash = href(page, { ...query, ...Object.fromEntries(new FormData(form)) }); };
  return h('form.filter', {
    'data-query': href(page, query),
    onsubmit(event) { event.preventDefault(); apply(event.target); },
    onchange: event => event.target.matches('select') && apply(event.currentTarget),
  }, h('input', { type: 'search', name: 'search', value: query.search, placeholder: label, 'aria-label': label }), more, h('button', { hidden: true }));
}

// columns maps each heading to a function of a row. On a phone a row becomes a block, labelled by the headings.
const rowsOf = (columns, rows) => rows.map(row => h('tr', { 'data-key': row.id ?? [row.subject, row.effect, row.scene, row.rule].join(' ') }, Object.entries(columns).map(([label, cell]) => h('td', { 'data-label': label }, [cell(row)]))));

export const table = (columns, rows) =>
  h('table', h('thead', h('tr', Object.keys(columns).map(label => h(label ? 'th' : 'td', label)))), h('tbody', rowsOf(columns, rows)));

const pageSize = 50;

// pagedTable calls load(cursor, limit), which resolves to {rows, next, total}. A page may be empty before the end.
// It always reads from the top, so that no row is skipped when others have gone.
export async function pagedTable(page, query, columns, load, whenEmpty) {
  const wanted = Number(query.rows) || pageSize;
  let { rows, next, total } = await load('', Math.min(wanted, 1000));
  while (next && rows.length < wanted) {
    const more = await load(next, Math.min(wanted - rows.length, 1000));
    rows = rows.concat(more.rows);
    next = more.next;
  }
  if (!rows.length) return whenEmpty;
  const showMore = () => location.replace(href(page, { ...query, rows: wanted + pageSize }));
  return [table(columns, rows), h('div.more', total && h('span.quiet', `${number(rows.length)} of ${total} `), next && button('Show more', showMore))];
}

// toast stays longer for a longer text.
export function toast(text, tone = '') {
  const message = h('div.toast.' + tone, { onclick: () => message.remove() }, text);
  document.querySelector('.toasts')?.append(message);
  setTimeout(() => message.remove(), 5000 + 60 * text.length);
}

export const refresh = () => dispatchEvent(new Event('refresh'));

// askFirst, returned from a dialog's act, shows a warning. The next submit of the same values is confirmed.
export const askFirst = warning => ({ warning });

// tell, returned from there, keeps the outcome in the dialog until it is closed.
export const tell = outcome => ({ outcome });

// ask opens a form in a dialog. act gets its values and resolves to what to tell the operator.
export function ask(title, content, verb, act, kind = 'primary') {
  const problem = h('p.problem', { role: 'alert' });
  const submit = h('button.' + kind, verb);
  const cancel = button('Cancel', () => dialog.close());
  let warnedOf, acted = false;
  async function onsubmit(event) {
    event.preventDefault();
    const values = Object.fromEntries([...new FormData(event.target)].filter(([, value]) => value && typeof value === 'string'));
    submit.disabled = true;
    acted = true;
    try {
      const result = await act(values, warnedOf === JSON.stringify(values));
      problem.textContent = result.warning ?? result.outcome ?? '';
      if (result.warning) {
        warnedOf = JSON.stringify(values);
        submit.textContent = verb + ' all the same';
      } else if (result.outcome) {
        submit.hidden = true;
        cancel.textContent = 'Close';
        refresh();
        return;
      } else {
        toast(result);
        dialog.close();
      }
    } catch (error) {
      problem.textContent = error.message;
    }
    submit.disabled = false;
  }
  const onclose = () => {
    dialog.remove();
    if (acted) refresh();
  };
  const dialog = h('dialog', { 'aria-label': title, onclose }, h('form', { onsubmit }, h('h2', title), content, problem, h('div.actions', cancel, submit)));
  document.body.append(dialog);
  dialog.showModal();
}

export const reasonField = () => field('Reason', h('input', { name: 'reason', maxlength: 500, autocomplete: 'off' }), 'Kept in the audit trail, with your name.');

export const diffView = diff => h('pre.diff', { tabindex: 0 }, diff.trimEnd().split('\n').slice(2).map(line =>
  h('span', { class: { '+': 'added', '-': 'removed', '@': 'quiet' }[line[0]] }, line + '\n')));
