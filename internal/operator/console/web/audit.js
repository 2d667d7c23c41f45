import { get } from './api.js';
import { badge, card, diffView, duration, empty, filter, h, heading, moment, note, pagedTable, select, subjectLink, tabs } from './dom.js';

function details(record) {
  const [first, ...diff] = (record.detail ?? '').split('\n');
  const facts = [
    record.until && !record.percent && 'for ' + duration(Math.round((Date.parse(record.until) - Date.parse(record.time)) / 1000) * 1000),
    record.level && 'level ' + record.level,
    record.count && (record.percent ? `${record.percent}% of ` : record.operator ? 'count ' : 'after ') + record.count,
    record.ip !== record.subject && record.ip && 'from ' + record.ip,
    first,
  ].filter(Boolean).join(', ');
  return [note(record.reason), h('div.quiet', { title: `node ${record.node}` + (record.user_agent ? `, user agent ${record.user_agent}` : '') }, facts),
    diff.join('') && (record.action.startsWith('import_') ? h('details', h('summary', 'Addresses'), h('p.note', diff))
      : h('details', h('summary', 'Diff'), diffView(diff.join('\n'))))];
}

export const recordColumns = {
  Time: record => moment(record.time),
  Action: record => badge(record.action),
  Subject: record => subjectLink(record.subject) || '–',
  By: record => record.operator ?? (record.rule ? [h('span.quiet', record.scene + ' / '), record.rule] : record.node),
  Details: details,
};

const actions = 'ban unban allow deny limit shared import_allow import_deny remove_allow remove_deny policy policy_reload forget reset trust invite suspect many_failures dealt_with revoke erase attack_start attack_end would_ban quota';

export default async function audit(query) {
  const load = async (cursor, limit) => {
    const page = await get('audit', { ...query, newest: true, cursor, limit });
    return { rows: page.records, next: page.more && page.cursor };
  };
  const operator = h('input', { type: 'search', name: 'operator', value: query.operator, placeholder: 'Operator', 'aria-label': 'Operator' });
  const action = select({ name: 'action', 'aria-label': 'Action' },
    { '': 'Every action', ...Object.fromEntries(actions.split(' ').map(name => [name, name.replaceAll('_', ' ')])) }, query.action);
  const whenEmpty = query.search || query.operator || query.action
    ? empty('No record fits', 'Search for a part of an account, an address, an operator’s name or a reason.')
    : empty('Nothing is recorded', 'To archive the trail each day, use iplock audit --cursor-file.');
  return [
    heading('Audit', 'Every ban and every operator’s action, newest first.'),
    h('div.toolbar', tabs('audit', query, 'only', { '': 'Everything', operators: 'Operators', bans: 'Bans by rules' }), filter('audit', query, 'Subject or text', operator, action)),
    card('', await pagedTable('audit', query, recordColumns, load, whenEmpty)),
  ];
}
