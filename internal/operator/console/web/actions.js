// The dialogs that change something, which several pages share.

import { may, post } from './api.js';
import { ask, button, field, h, readable, reasonField, select } from './dom.js';

const lengths = { '1h': '1 hour', '24h': '1 day', '7d': '1 week', '30d': '30 days' };

export const lengthField = (chosen, permanent = true) => field('How long', select({ name: 'for' }, permanent ? { ...lengths, '': 'For good' } : lengths, chosen));

export const unbanButton = (subject, label = 'Lift', kind = 'small', scene) => may('support') && button(label, () =>
  ask('Lift the ban', [h('p', 'This clears the bans, counts and ladder level of ', h('bdi.subject', readable(subject)), ' on every node.'), reasonField()],
    'Lift ban', async values => {
      const done = await post('unban', { ...values, subject, scene });
      return done.refused ? 'Lifted, but something else still refuses it.' : 'Lifted. They can try again now.';
    }), kind);

const titles = { ban: 'Ban everywhere', allow: 'Add to the allow list', deny: 'Add to the deny list', shared: 'Mark as a shared exit', limit: 'Raise a limit' };

export const addButton = (effect, label, { subject = '', kind = '', scene = '' } = {}) => may('admin') && button(label, () => {
  const named = effect === 'ban' || effect === 'limit';
  ask(titles[effect], [
    field(named ? 'Subject' : 'Address or range', h('input', {
      name: 'subject', value: subject, required: true, autocomplete: 'off', placeholder: named ? '203.0.113.7 or account:ann' : '192.0.2.0/24',
    })),
    effect === 'limit' && h('div.row',
      field('Scene', h('input', { name: 'scene', value: scene, required: true })),
      field('Rule', h('input', { name: 'rule', placeholder: 'all' })),
      field('Limit', h('input', { name: 'limit', type: 'number', min: 1, required: true }))),
    lengthField(named ? '1h' : '', effect !== 'limit'),
    reasonField(),
  ], effect === 'ban' ? 'Ban' : 'Save', async values => {
    await post('entries', { ...values, effect, limit: Number(values.limit ?? 0) });
    return 'In force on every node within two seconds.';
  }, effect === 'ban' || effect === 'deny' ? 'danger' : 'primary');
}, kind);

export const removeButton = ({ effect, subject, scene, rule }) => {
  if (effect === 'ban' || effect === 'site_ban') return unbanButton(subject);
  return effect !== 'revoked' && may('admin') && button('Remove', () =>
    ask('Remove the entry', [h('p', `Remove the ${effect} entry of `, h('bdi.subject', readable(subject)), '?'), reasonField()], 'Remove', async values => {
      await post('entries/remove', { ...values, effect, subject, scene, rule });
      return 'Removed.';
    }), 'small');
};
