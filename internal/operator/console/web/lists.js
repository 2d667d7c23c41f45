import { addButton, lengthField, removeButton } from './actions.js';
import { get, may, post } from './api.js';
import { ask, badge, button, card, countdown, empty, field, filter, h, heading, note, number, pagedTable, reasonField, subjectLink, tabs, tell, toast } from './dom.js';

export const entryColumns = {
  Subject: entry => subjectLink(entry.subject),
  Effect: entry => [badge(entry.effect), entry.limit && ` ${entry.limit} in ${entry.scene} ${entry.rule ?? ''}`],
  Note: entry => note(entry.reason) || '–',
  By: entry => entry.operator ?? 'iplock',
  'Time left': entry => countdown(entry.until),
  '': removeButton,
};

const kinds = {
  allow: ['Allow', 'These addresses skip the deny list, bans and address rules. Account rules still hold.'],
  deny: ['Deny', 'These addresses are refused everywhere.'],
  limit: ['Higher limits', 'A subject can be given a higher limit for a while.'],
  shared: ['Shared exits', 'Offices and carriers: addresses that many people use get no address ban. iplock finds them by itself too.'],
  stuffing: ['Stuffing', 'Shared exits on which many accounts are failing. The address rules apply to them again.'],
  gateway: ['Gateways', 'Other clients come through these addresses, so no rule bans them site-wide or in the firewall. Trust those that are your proxies.'],
  targeted: ['Targeted', 'Shared exits from which one or two accounts are being guessed at. The address rules apply to them again.'],
};

function importList(effect) {
  const text = h('textarea', { name: 'text', rows: 8, required: true, spellcheck: 'false', placeholder: '192.0.2.0/24  # a note' });
  const file = h('input', { type: 'file', onchange: async () => { text.value = await file.files[0].text(); } });
  ask(`Import into the ${effect} list`, [field('A list file', file), field('Or one address or range a line', text), lengthField(''), reasonField()], 'Import', async values => {
    const done = await post('entries/import', { ...values, effect });
    return done.bad_lines ? tell([done.message, ...done.problems].join('\n')) : done.message;
  });
}

async function exportList(effect) {
  const { text } = await get('entries/export', { effect });
  h('a', { href: URL.createObjectURL(new Blob([text])), download: `iplock-${effect}.txt` }).click();
}

export default async function lists(query) {
  const effect = Object.hasOwn(kinds, query.effect) ? query.effect : 'allow';
  const isList = ['allow', 'deny', 'shared'].includes(effect);
  const load = async (cursor, limit) => {
    const page = await get('entries', { effect, search: query.search, cursor, limit });
    return { rows: page.entries, next: page.next, total: number(page.total) };
  };
  return [
    heading('Lists', 'Entries are shared by the nodes, beside the lists in the policy.',
      isList && [button('Export', () => exportList(effect).catch(error => toast(error.message, 'bad'))), may('admin') && button('Import', () => importList(effect))],
      (isList || effect === 'limit') && addButton(effect, 'Add entry', { kind: 'primary' })),
    h('div.toolbar', tabs('lists', { ...query, effect }, 'effect', Object.fromEntries(Object.entries(kinds).map(([name, [label]]) => [name, label]))),
      filter('lists', query, 'Filter by address or note')),
    card('', await pagedTable('lists', query, entryColumns, load, empty(query.search ? 'No entry fits' : 'No entries', kinds[effect][1]))),
  ];
}
