import { opener } from './actions.js';
import { get, may, post } from './api.js';
import { ask, badge, button, card, diffView, empty, h, heading, moment, note, notice, put, reasonField, refresh } from './dom.js';
import { dropDraft, keepDraft, loadDraft } from './draft.js';

function editor(current, editable) {
  const draft = editable ? loadDraft() : undefined;
  const base = draft?.base ?? current.version;
  const text = h('textarea.editor', { spellcheck: 'false', wrap: 'off', readonly: !editable, 'aria-label': 'Policy' }, draft?.text ?? current.text);
  const problems = h('div', { role: 'alert' });
  const mark = notice('warn', h('span', h('b', 'This is your draft, not the policy in force. '),
    base === current.version ? 'It is kept in this browser until you sign out.' : `It began from version ${base}, and version ${current.version} has come since.`));
  mark.hidden = !draft;
  text.addEventListener('input', () => {
    mark.hidden = text.value === current.text;
    if (mark.hidden) dropDraft(); else keepDraft({ text: text.value, base });
  });

  const goToLine = line => {
    const start = text.value.split('\n').slice(0, line - 1).join('\n').length + (line > 1);
    text.focus();
    text.setSelectionRange(start, (text.value + '\n').indexOf('\n', start));
    text.scrollTop = (line - 5) * parseFloat(getComputedStyle(text).lineHeight);
  };
  const report = error => put(problems, error.message.split('\n').map(problem => {
    const line = Number(problem.match(/^line (\d+)/)?.[1]);
    return notice('bad', h('span', problem), line > 0 && button('Go to line', () => goToLine(line), 'small'),
      error.status === 409 && button('Compare with theirs', () => review(true), 'small'));
  }));
  // What is applied is the text that the diff was made of, whatever is typed meanwhile.
  async function review(overTheirs) {
    const typed = text.value;
    try {
      const latest = overTheirs && await get('policy');
      const shown = await post('policy/merge', { text: typed, base: latest ? latest.version : base });
      const warning = latest ? `This replaces version ${latest.version} by ${latest.author}. Their changes are undone where the diff removes them.` : shown.message;
      put(problems, !shown.diff && notice('good', 'The policy is valid, and the same as the one in force.'));
      if (shown.diff) ask(`Apply as version ${shown.version}`, [warning && notice('warn', warning), diffView(shown.diff), reasonField()], 'Apply', async values => {
        const { message } = await post('policy', { ...values, text: shown.text, base: shown.version - 1 });
        if (text.value === typed) dropDraft();
        return message;
      });
    } catch (error) {
      report(error);
    }
  }
  const discard = () => ask('Discard your edits', h('p', 'The draft is deleted, and the editor shows the policy in force.'), 'Discard', async () => {
    dropDraft();
    return 'The draft is discarded.';
  }, 'danger');
  return card('', mark, text, problems, editable && h('div.actions.foot',
    button('Discard edits', () => mark.hidden ? refresh() : discard()), button('Review changes', () => review(false), 'primary')));
}

const rollbackButton = to => opener(`Roll back to version ${to}`, 'small', async () => {
  const [old, latest] = await Promise.all([get('policy/version', { version: String(to) }), get('policy')]);
  const { diff } = await post('policy/preview', { text: old.text, base: latest.version });
  ask(`Roll back to version ${to}`, [h('p', 'Its text is applied as a new version. Counts, bans and your draft are kept.'),
    diff ? diffView(diff) : h('p', 'It is the same as the one in force.'), reasonField()], 'Roll back',
  async values => (await post('policy/rollback', { ...values, to, base: latest.version })).message);
});

function history(versions, current, editable) {
  if (!versions.length) return empty('No changes yet', 'Every version is kept here with its author, reason and diff.');
  return [versions.map(v => h('details.version',
    h('summary', h('b', `Version ${v.version} `), v.version === current.version && badge('latest', 'good'),
      h('div.quiet', v.author, ', ', moment(v.time)), note(v.reason)),
    v.diff && diffView(v.diff), editable && v.version !== current.version && rollbackButton(v.version))),
  editable && h('div.more', rollbackButton(0))];
}

function callSites(scenes) {
  const defined = scenes.filter(scene => scene.call_site);
  return defined.length > 0 && card('Limits from application code',
    h('p.quiet', 'A scene of the same name in the policy overrides one of these.'),
    h('ul', defined.map(({ name, rules: [rule] }) => h('li', h('b', name), `: ${rule.limit} ${rule.per}, by ${rule.by.join(' and ')}`))));
}

export default async function policy() {
  const [current, { versions }, { scenes }] = await Promise.all([get('policy'), get('policy/history'), get('scenes')]);
  const editable = may('admin') && !current.pinned;
  const inForce = current.version ? `Version ${current.version} is in force.` : 'The built-in policy is in force.';
  return [
    heading('Policy', !current.pinned && !current.problem && [inForce, h('span', ' That is on this node, as of ', moment(new Date().toISOString()), '.')]),
    current.problem && notice('bad', h('span', `This node enforces an earlier version: ${current.problem}`)),
    current.pinned && notice('warn', h('span', 'This node is pinned to ', h('b', current.pinned), '. Change the policy there; its reloads are in the audit trail.')),
    h('div.grid.wide', editor(current, editable), card('History', history(versions, current, editable))),
    callSites(scenes),
  ];
}

policy.isForm = true;
