import { addButton, liftButton } from './actions.js';
import { get, may, post } from './api.js';
import { recordColumns } from './audit.js';
import { ask, badge, button, card, causeWords, countdown, empty, h, heading, meter, moment, notice, readable, reasonField, subjectLink, table } from './dom.js';
import { entryColumns } from './lists.js';

const states = { refused: ['refused', 'bad'], depends: ['may be refused', 'warn'], clear: ['not refused', 'good'], unknown: ['unknown', 'plain'] };

const shownCauses = 8;

function verdict(status) {
  const tone = states[status.state][1];
  const more = status.causes.length - shownCauses;
  return [
    status.state === 'depends' && notice(tone, 'It is not refused itself, but a login or request may still fail:'),
    status.causes.slice(0, shownCauses).map(cause =>
      h('div', { 'data-key': cause.subject + cause.text }, notice(cause.related ? 'warn' : 'bad', h('span', causeWords(cause, subjectLink)), cause.lift && liftButton(cause.lift, 'Lift ban', 'primary')))),
    more > 0 && notice(tone, `And ${more} more.`),
    !status.causes.length && notice(tone, status.summary),
    status.suggestions && notice('warn', 'Did you mean ', status.suggestions.map((other, i) => [i > 0 && ', ', subjectLink(other)]), '? That is banned.'),
  ];
}

const eraseButton = status => may('admin') && button('Erase', () => ask('Erase the account', [
  h('p', 'This removes all that this page shows of ', h('bdi.subject', readable(status.subject)), ': its attempts, counts, bans, entries, networks and audit records. It cannot be undone.'),
  reasonField(),
], 'Erase', async values => (await post('erase', { ...values, subject: status.subject })).message, 'danger'));

const ruleColumns = status => ({
  Rule: c => [h('span.quiet', c.scene + ' / '), c.rule, c.subject !== status.subject && h('div', subjectLink(c.subject))],
  State: c => [badge(c.state), c.shadow && [' ', badge('shadow')]],
  Count: c => c.limit ? h('span.amount', meter(c.state === 'banned' ? c.limit : c.count, c.limit),
    c.state === 'banned' ? `reached ${c.reached}` : `${c.count} of ${c.limit_by ? 'up to ' : ''}${c.limit}`, c.state === 'banned' && c.reached !== c.limit && `; the limit is now ${c.limit}`,
    c.in_flight > 0 && `, ${c.in_flight} in flight`) : 'a trap',
  Window: c => c.limit ? c.per.replace(/^in /, '') : '–',
  Level: c => c.level || '–',
  'Time left': c => countdown(c.until, '–'),
});

function history(status, isAddress) {
  if (status.history_off) return card('', empty('No history', 'The policy has switched it off.'));
  return status.attempts.length > 0 && h('div.grid',
    card(isAddress ? 'Accounts that it tried' : 'Addresses that tried it', table({
      [isAddress ? 'Account' : 'Address']: r => [subjectLink(r.subject), r.refused && [' ', badge('refused', 'bad')]],
      'Got in': r => r.successes || '–', Failed: r => r.failures || '–', Stopped: r => r.stopped || '–',
    }, status.related)),
    card('Latest attempts', h('div.scroll', table({
      Time: a => moment(a.time),
      [isAddress ? 'Account' : 'Address']: a => subjectLink(isAddress ? a.account : a.address) || '–',
      Outcome: a => [badge(a.outcome), a.rule && h('span.quiet', ' ' + a.rule)],
    }, status.attempts))));
}

export default async function subject({ q = '' }) {
  if (!q.trim()) return [heading('Look up'), card('', empty('Who is calling?', 'Search for an account, an address, or the reference on their error page.'))];
  const status = await get('search', { subject: q });
  const isAddress = !/^[\w-]+:[^:]*$/.test(status.subject) && !status.subject.includes(',');
  const target = { subject: status.subject, counts: status.rules.filter(c => c.subject === status.subject) };
  const lifts = status.causes.filter(cause => cause.lift && !cause.related).length;
  return [
    heading([h('bdi.subject', readable(status.subject)), ' ', badge(...states[status.state]), status.class && [' ', badge(status.class)]],
      [[status.asn, status.owner].join(' ').trim(), status.country, status.lists.length > 0 && 'In the policy’s lists: ' + status.lists.join(', ')].filter(Boolean).join(' · '),
      lifts > 1 && liftButton({ subject: status.subject }, 'Lift all', ''),
      !status.refused && status.rules.some(c => c.count || c.level) && liftButton({ subject: status.subject }, 'Clear counts', ''),
      target.counts.length > 0 && addButton('limit', 'Raise a limit', target), isAddress && addButton('allow', 'Allow', target), addButton('ban', 'Ban', target),
      /^account:[^,]*$/.test(status.subject) && status.state !== 'unknown' && eraseButton(status)),
    verdict(status),
    history(status, isAddress),
    card('Rules', status.rules.length ? table(ruleColumns(status), status.rules) : empty('No rule counts this subject', 'For a range, the banned addresses within it are listed here.')),
    status.familiar.length > 0 && card('Familiar networks, where an attack by strangers does not lock the account', table({
      Network: n => subjectLink(n.network), Scene: n => n.scene, 'Time left': n => countdown(n.until),
    }, status.familiar)),
    status.entries.length > 0 && card('Entries', table(entryColumns, status.entries)),
    card('Recent events', status.events.length ? table(recordColumns, status.events) : empty('No recent events', 'Bans and operators’ actions will be listed here.')),
  ];
}
