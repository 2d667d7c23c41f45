import { get } from './api.js';
import { badge, card, diffView, duration, empty, filter, h, heading, moment, note, pagedTable, subjectLink, tabs } from './dom.js';

function details(record) {
  const [first, ...diff] = (record.detail ?? '').split('\n');
  const facts = [
    record.until && 'for ' + duration(Math.round((Date.parse(record.until) - Date.parse(record.time)) / 1000) * 1000),
    record.level && 'level ' + record.level,
    record.count && (record.operator ? 'count ' : 'after ') + record.count,
    record.ip !== record.subject && record.ip && 'from ' + record.ip,
    first,
  ].filter(Boolean).join(', ');
  return [note(record.reason), h('div.quiet', { title: `node ${record.node}` + (record.user_agent ? `, user agent ${record.user_agent}` : '') }, facts),
    diff.join('') && h('details', h('summary', 'Diff'), diffView(diff.join('\n')))];
}

export const recordColumns = {
  Time: record => moment(record.time),
  Action: record => badge(record.action),
  Subject: record => subjectLink(record.subject) || '–',
  By: record => record.operator ?? (record.rule ? [h('span.quiet', record.scene + ' / '), record.rule] : record.node),
  Details: details,
};

export default async function audit(query) {
  const subject = query.search && (/[:]|^\d+\.\d+\./.test(query.search) ? query.search : 'account:' + query.search);
  const load = async cursor => {
    const page = await get('audit', { newest: true, only: query.only, subject, cursor });
    return { rows: page.records, next: page.more && page.cursor };
  };
  return [
    heading('Audit', 'Every ban and every operator’s action, newest first.'),
    h('div.toolbar', tabs('audit', query, 'only', { '': 'Everything', operators: 'Operators', bans: 'Bans by rules' }), filter('audit', query, 'Filter by account or address')),
    card('', await pagedTable(recordColumns, load, empty('Nothing is recorded', 'To archive the trail each day, use iplock audit --cursor-file.'))),
  ];
}
