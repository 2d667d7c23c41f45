// @ts-check
// Whom the rules on trial would have refused.

import { get } from './api.js';
import { badge, card, empty, h, heading, href, meter, number, subjectLink, table } from './dom.js';

/** @typedef {{subject: string, scene: string, rule: string, times: number, logged_in: boolean}} Shadowed */

export default async function shadow() {
  /** @type {{subjects: Shadowed[], rules: string[]}} */
  const { subjects, rules } = await get('shadow');
  /** @type {Record<string, (row: Shadowed) => unknown>} */
  const columns = {
    Subject: row => [subjectLink(row.subject), row.logged_in && [' ', badge('has logged in', 'warn')]],
    Rule: row => [h('span.quiet', row.scene + ' / '), row.rule],
    'At least': row => h('span.amount', meter(row.times, subjects[0].times), number(row.times)),
  };
  const whenEmpty = rules.length
    ? empty('Nobody would have been refused', 'Give a rule a few days before you enforce it.')
    : empty('Nothing is in shadow mode', 'A rule with shadow: true lists here whom it would have refused, and refuses nobody.');
  return [
    heading('Shadow', rules.length > 0 && `On trial: ${rules.join(', ')}. The 100 most frequent of the last 12 to 24 hours.`,
      h('a.button', { href: href('bans', { shadow: 'true' }) }, 'Shadow bans')),
    card('', subjects.length ? table(columns, subjects) : whenEmpty),
  ];
}
