// @ts-check
// What each attack hit, and who may have got in.

import { get, may, post } from './api.js';
import { ask, badge, button, card, empty, figure, h, heading, meter, moment, notice, number, readable, reasonField, subjectLink, table } from './dom.js';

/**
 * @typedef {{subject: string, times: number}} Tally
 * @typedef {{id: string, account: string, ip: string, at: string, why: string, dealt_with_by?: string}} Suspect
 * @typedef {{account: string, ip: string, at: string}} Login
 * @typedef {{id: string, scene: string, rule: string, start: string, end?: string, counted_since: string, why: string,
 *   failures: number, refused: number, challenged: number, successes: number,
 *   addresses: Tally[], ranges: Tally[], accounts: Tally[], suspects: Suspect[],
 *   logins: Login[], stranger_logins: number}} Attack
 */

const shownTallies = 8;

/**
 * @param {Suspect} suspect
 * @param {boolean} revoke
 */
function dealButton(suspect, revoke) {
  const account = h('bdi.subject', readable('account:' + suspect.account));
  const [title, words] = revoke
    ? ['Revoke', ['Every device and familiar network of ', account, ' becomes a stranger, the owner’s too. Its password and sessions stay as they are.']]
    : ['Mark as dealt with', ['This only records that someone has looked after ', account, '.']];
  const deal = async (/** @type {object} */ values) => (await post('suspects/deal', { ...values, id: suspect.id, revoke })).message;
  return button(revoke ? 'Revoke' : 'Dealt with', () => ask(title, [h('p', words), reasonField()], title, deal), 'small');
}

/** @type {Record<string, (suspect: Suspect) => unknown>} */
const suspectColumns = {
  Account: s => subjectLink('account:' + s.account),
  From: s => subjectLink(s.ip),
  'Got in': s => moment(s.at),
  Why: s => h('span.quiet', s.why),
  State: s => s.dealt_with_by ? badge('dealt with by ' + s.dealt_with_by, 'good') : badge('open', 'warn'),
  '': s => may('support') && h('div.actions', !s.dealt_with_by && dealButton(s, false), dealButton(s, true)),
};

/**
 * @param {string} title
 * @param {Tally[]} tallies
 */
function top(title, tallies) {
  /** @type {Record<string, (tally: Tally) => unknown>} */
  const columns = { [title]: t => subjectLink(t.subject), 'At least': t => h('span.amount', meter(t.times, tallies[0].times), number(t.times)) };
  return tallies.length ? table(columns, tallies.slice(0, shownTallies)) : empty(title, 'None stands out, or the history is off.');
}

/** @type {Record<string, (login: Login) => unknown>} */
const loginColumns = {
  Account: login => subjectLink('account:' + login.account),
  From: login => subjectLink(login.ip),
  'Got in': login => moment(login.at),
};

/** @param {Attack} a */
function strangers(a) {
  const title = 'Revoke them all';
  const words = 'Every device and familiar network of these accounts becomes a stranger, the owners’ too. Their passwords and sessions stay as they are.';
  const revoke = async (/** @type {object} */ values) => (await post('attacks/revoke', { ...values, id: a.id })).message;
  return h('details',
    h('summary', `Strangers’ logins during it: ${number(a.stranger_logins)}`),
    may('support') && h('p', button(title, () => ask(title, [h('p', words), reasonField()], title, revoke), 'small')),
    table(loginColumns, a.logins),
    a.stranger_logins > a.logins.length && h('p.quiet', 'For the rest, run ', h('code', 'iplock attacks logins ' + a.id), '.'));
}

/** @param {Attack} a */
const attackCard = a => h('section.card.attack', { 'data-key': a.scene + a.start },
  h('h2', `Attack on ${a.scene} `, a.end ? badge('ended') : badge('running', 'bad')),
  h('p.quiet', 'From ', moment(a.start), a.end && [' to ', moment(a.end)], `, found by the rule ${a.rule}. The counts are of all logins since `, moment(a.counted_since), '.'),
  h('div.grid.four',
    figure('Wrong passwords checked', number(a.failures)),
    figure('Refused', number(a.refused)),
    figure('Challenged', number(a.challenged)),
    figure('Suspected takeovers', number(a.suspects.length))),
  h('div.grid.three', top('Addresses', a.addresses), top('Ranges', a.ranges), top('Accounts', a.accounts)),
  a.suspects.length > 0 && [h('h3', 'Suspected takeovers'), table(suspectColumns, a.suspects)],
  a.logins.length > 0 && strangers(a));

export default async function attacks() {
  /** @type {{attacks: Attack[], total: number, other_suspects: Suspect[], watched: boolean}} */
  const all = await get('attacks');
  return [
    heading('Attacks', 'The last 30 days, as all nodes saw them.', h('a.button', { href: 'v1/attacks.csv', download: 'iplock-attacks.csv' }, 'Export as CSV')),
    !all.watched && notice('warn', 'The policy has no rule with a share, so an attack on a whole scene is not noticed.'),
    all.attacks.map(attackCard),
    all.watched && !all.total && card('', empty('No attacks', 'One appears here when many strangers’ logins fail at once.')),
    all.total > all.attacks.length && h('p.quiet', `These are the latest ${all.attacks.length} of ${all.total}.`),
    all.other_suspects.length > 0 && card('Suspected takeovers outside an attack', table(suspectColumns, all.other_suspects)),
  ];
}
