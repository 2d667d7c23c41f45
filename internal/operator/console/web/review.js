// @ts-check
// The long bans that their rules ask someone to look at.

import { addButton, liftButton } from './actions.js';
import { get } from './api.js';
import { banColumns } from './bans.js';
import { card, empty, h, heading, isHidden, table } from './dom.js';

/** @typedef {{subject: string, scene: string, rule: string, level: number, until: string, site_wide: boolean}} Ban */

/** @type {Record<string, (ban: Ban) => unknown>} */
const columns = {
  ...banColumns,
  '': ({ subject, scene, rule }) => !isHidden(subject) && h('div.actions',
    addButton('ban', 'Extend', { subject, kind: 'small', length: '30d' }),
    addButton('ban', 'Make permanent', { subject, kind: 'small', length: '' }),
    liftButton({ subject, scene, rule }, 'Let go')),
};

export default async function review() {
  /** @type {{bans: Ban[], asked: boolean, more: boolean}} */
  const queue = await get('review');
  const whenEmpty = queue.asked
    ? empty('Nothing to review', 'A long ban appears here until it ends, or someone decides on it.')
    : empty('No rule asks for a review', 'Give a rule review: 24h, and its bans of that length or more are listed here.');
  return [
    heading('Review', 'Those that end first are at the top. Left alone, a ban ends as usual; an extended one holds everywhere.'),
    card('', queue.bans.length ? table(columns, queue.bans) : whenEmpty),
    queue.more && h('p.quiet', 'There are more than are listed.'),
  ];
}
