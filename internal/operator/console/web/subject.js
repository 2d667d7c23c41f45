import { addButton, unbanButton } from './actions.js';
import { get } from './api.js';
import { recordColumns } from './audit.js';
import { badge, card, countdown, empty, h, heading, meter, note, notice, readable, subjectLink, table } from './dom.js';
import { entryColumns } from './lists.js';

// lookUp takes what is neither an address nor a reference for an account.
const lookUp = typed => get('status', { subject: typed }).catch(error => {
  if (error.field !== 'subject' || typed.includes(':') || /^\d+(\.\d*){2,}/.test(typed)) throw error;
  return get('status', { subject: 'account:' + typed });
});

const refuses = count => !count.shadow && (count.state === 'banned' || count.state === 'limited');

// causes says in sentences what a support person would tell the caller.
function causes(status) {
  const line = (tone, action, ...words) => notice(tone, h('span', words), action);
  const lift = (subject, scene) => unbanButton(subject, 'Lift ban', 'primary', scene);
  const counts = status.rules.filter(refuses);
  const refusals = reason => status.refusals.filter(r => r.reason === reason && !r.shadow);
  return [
    counts.slice(0, 5).map(c => line('bad', lift(c.subject), subjectLink(c.subject),
      c.state === 'banned' ? ' is banned ' : ' is over the limit ', c.site_wide ? 'everywhere' : ['in ', h('b', c.scene)],
      ' by the rule ', h('b', c.rule), c.limit ? ` (${c.limit} in ${c.window}). ` : '. ', 'Back in by itself in ', h('b', countdown(c.until)), '.')),
    refusals('banned').map(r => r.entry).filter(e => e.operator || !counts.some(c => c.subject === e.subject && c.site_wide)).slice(0, 5).map(e =>
      line('bad', lift(e.subject), subjectLink(e.subject), ' was banned everywhere by ', h('b', e.operator ?? e.rule),
        e.reason && [': ', note(e.reason)], '. Time left: ', h('b', countdown(e.until)), '.')),
    refusals('denylist').slice(0, 1).map(r => line('bad', '', r.entry ? 'It is on the deny list. An admin can remove the entry below.'
      : 'It is on the policy’s deny list. Only a change of the policy, or an allow entry, lets it in.')),
    refusals('allow_only').map(r => line('bad', '', 'The scene ', h('b', r.scene), ' admits only other networks. Elsewhere this does not refuse it.')),
  ];
}

export default async function subject({ q = '' }) {
  if (!q.trim()) return [heading('Look up'), card('', empty('Who is calling?', 'Search for an account, an address, or the reference on their error page.'))];
  const status = await lookUp(q.trim());
  const isAddress = !/^[\w-]+:[^:]*$/.test(status.subject) && !status.subject.includes(',');
  const target = { subject: status.subject, scene: status.rules[0]?.scene };
  return [
    heading([h('bdi.subject', readable(status.subject)), ' ', status.refused ? badge('refused', 'bad') : badge('not refused', 'good'),
      status.class && [' ', badge(status.class)]], status.lists.length > 0 && 'In the policy’s lists: ' + status.lists.join(', '),
    !status.refused && status.rules.some(c => c.count || c.level) && unbanButton(status.subject, 'Clear counts', ''),
    addButton('limit', 'Raise a limit', target), isAddress && addButton('allow', 'Allow', target), addButton('ban', 'Ban', target)),
    status.refused ? causes(status) : notice('good', 'Nothing refuses this subject now. If they still cannot get in, look up ',
      isAddress ? 'their account.' : 'the reference on their error page: their address may be banned.'),
    card('Rules', status.rules.length ? table({
      Rule: c => [h('span.quiet', c.scene + ' / '), c.rule, c.subject !== status.subject && h('div', subjectLink(c.subject))],
      State: c => [badge(c.state), c.shadow && [' ', badge('shadow')]],
      Count: c => c.limit ? h('span.amount', meter(c.state === 'banned' ? c.limit : c.count, c.limit),
        c.state === 'banned' ? `reached ${c.limit}` : `${c.count} of ${c.limit}`, c.in_flight > 0 && `, ${c.in_flight} in flight`) : 'a trap',
      Window: c => c.limit ? c.window : '–',
      Level: c => c.level || '–',
      'Time left': c => countdown(c.until, '–'),
    }, status.rules) : empty('No rule counts this subject', 'For a range, the banned addresses within it are listed here.')),
    status.familiar.length > 0 && card('Familiar networks, where an attack by strangers does not lock the account', table({
      Network: n => subjectLink(n.network), Scene: n => n.scene, 'Time left': n => countdown(n.until),
    }, status.familiar)),
    status.entries.length > 0 && card('Entries', table(entryColumns, status.entries)),
    card('Recent events', status.events.length ? table(recordColumns, status.events) : empty('No recent events', 'Bans and operators’ actions will be listed here.')),
  ];
}
