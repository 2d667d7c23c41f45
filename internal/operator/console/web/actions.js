// The dialogs that change something, which several pages share. Each ends with the service's own words.

import { get, may, post } from './api.js';
import { ask, askFirst, button, causeWords, field, h, readable, reasonField, select, toast } from './dom.js';

const lengths = { '1h': '1 hour', '24h': '1 day', '7d': '1 week', '30d': '30 days' };

export const lengthField = (chosen, permanent = true) => field('How long', select({ name: 'for' }, permanent ? { ...lengths, '': 'For good' } : lengths, chosen));

// opener is a button whose dialog needs something from the service first.
export const opener = (label, kind, open) => button(label, () => open().catch(error => toast(error.message, 'bad')), kind);

export const liftButton = (unban, label = 'Lift', kind = 'small') => may('support') && opener(label, kind, async () => {
  const { causes, total } = await post('unban/preview', unban);
  ask(total ? 'Lift the ban' : 'Clear the counts', [
    total ? h('p', 'This ends:') : h('p', 'No ban of ', h('bdi.subject', readable(unban.subject)), ' is running. This clears its counts and ladder levels.'),
    total > 0 && h('ul', causes.map(cause => h('li', causeWords(cause))), total > causes.length && h('li', `and ${total - causes.length} more`)),
    reasonField(),
  ], total ? 'Lift ban' : 'Clear', async values => (await post('unban', { ...unban, ...values })).message);
});

// liftOf names one ban, from a row of bans or of entries.
export const liftOf = ({ subject, scene, rule, operator }) => operator ? { subject, scene, operators_ban: true } : { subject, scene, rule };

// ruleField offers the rules that count the subject, if that is known, with the one that refuses it chosen.
async function ruleField(counts) {
  const { scenes } = await get('scenes');
  const rules = scenes.flatMap(scene => scene.rules.map(rule => ({ ...rule, scene: scene.name })))
    .filter(rule => rule.limit && (!counts || counts.some(c => c.scene === rule.scene && c.rule === rule.name)));
  const chosen = counts?.find(c => c.reached) ?? counts?.find(c => c.count);
  const choices = Object.fromEntries(rules.map(rule => [`${rule.scene} ${rule.name}`, `${rule.scene} / ${rule.name} (${rule.limit} ${rule.per})`]));
  return h('div.row', field('Rule', select({ name: 'rule', required: true }, choices, chosen && `${chosen.scene} ${chosen.rule}`)),
    field('Limit', h('input', { name: 'limit', type: 'number', min: 1, required: true })));
}

const titles = { ban: 'Ban everywhere', allow: 'Add to the allow list', deny: 'Add to the deny list', shared: 'Mark as a shared exit', limit: 'Raise a limit' };

export const addButton = (effect, label, { subject = '', kind = '', counts = undefined, length = '1h' } = {}) => may('admin') && opener(label, kind, async () => {
  const named = effect === 'ban' || effect === 'limit';
  ask(titles[effect], [
    field(named ? 'Subject' : 'Address or range', h('input', {
      name: 'subject', value: subject, required: true, autocomplete: 'off', placeholder: named ? 'An address, a range or an account' : '192.0.2.0/24',
    })),
    effect === 'limit' && await ruleField(counts),
    lengthField(named ? length : '', effect !== 'limit'),
    reasonField(),
  ], effect === 'ban' ? 'Ban' : 'Save', async (values, confirmed) => {
    const [scene, rule] = values.rule?.split(' ') ?? [];
    const change = { ...values, effect, scene, rule, limit: Number(values.limit ?? 0) };
    const preview = await post('entries/preview', change);
    if (preview.message && !confirmed) return askFirst(preview.message);
    return (await post('entries', { ...change, subject: preview.subject })).message;
  }, effect === 'ban' || effect === 'deny' ? 'danger' : 'primary');
});

export const removeButton = entry => {
  const { effect, subject, scene, rule, reason } = entry;
  if (effect === 'ban' || effect === 'site_ban') return liftButton(liftOf(entry));
  return effect !== 'revoked' && may('admin') && button('Remove', () =>
    ask('Remove the entry', [h('p', `Remove the ${effect} entry of `, h('bdi.subject', readable(subject)), reason && ` (${reason})`, '?'), reasonField()], 'Remove',
      async values => (await post('entries/remove', { ...values, effect, subject, scene, rule })).message), 'small');
};
