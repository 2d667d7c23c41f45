import { addButton, liftButton, liftOf } from './actions.js';
import { get } from './api.js';
import { card, countdown, empty, filter, h, heading, isHidden, note, number, pagedTable, select, subjectLink, tabs } from './dom.js';

export const banColumns = {
  Subject: ban => subjectLink(ban.subject),
  Where: ban => ban.site_wide ? ban.reach ?? 'everywhere' : ban.scene,
  By: ban => ban.operator ? [ban.operator, ban.reason && h('div.quiet', note(ban.reason))] : [h('span.quiet', ban.scene + ' / '), ban.rule],
  Level: ban => ban.level || '–',
  'Time left': ban => countdown(ban.until),
  '': ban => !ban.shadow && !isHidden(ban.subject) && liftButton(liftOf(ban)),
};

function whenEmpty(query) {
  if (query.search || query.scene) return empty('No ban fits', 'Search for a range, or a part of an account or address.');
  if (query.shadow) return empty('No shadow bans', 'A rule with shadow: true lists here whom it would have banned, and refuses nobody.');
  return empty('Nobody is banned', 'A ban appears here as soon as a rule or an operator makes one.');
}

export default async function bans(query) {
  const load = async (cursor, limit) => {
    const page = await get('bans', { ...query, cursor, limit });
    return { rows: page.bans, next: page.next, total: (page.at_least ? 'at least ' : '') + number(page.total) };
  };
  const { scenes } = await get('scenes');
  const scene = select({ name: 'scene', 'aria-label': 'Scene' }, { '': 'Every scene', ...Object.fromEntries(scenes.map(({ name }) => [name, name])) }, query.scene);
  return [
    heading('Bans', 'Each ends by itself when its time is up.', addButton('ban', 'Ban a subject', { kind: 'primary' })),
    h('div.toolbar', tabs('bans', query, 'shadow', { '': 'In force', true: 'Shadow' }), filter('bans', query, 'Filter by subject or range', scene)),
    card('', await pagedTable('bans', query, banColumns, load, whenEmpty(query))),
  ];
}
