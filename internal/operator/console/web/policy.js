import { get, may, post } from './api.js';
import { ask, badge, button, card, diffView, empty, h, heading, moment, note, notice, put, reasonField } from './dom.js';

// draft keeps an edit, and the version that it is based on, while the operator looks at other pages.
let draft = null;

function editor(current, editable) {
  const text = h('textarea.editor', { spellcheck: 'false', wrap: 'off', readonly: !editable, 'aria-label': 'Policy' }, draft?.text ?? current.text);
  const problems = h('div', { role: 'alert' });
  const edit = () => ({ text: text.value, base: draft?.base ?? current.version });
  text.addEventListener('input', () => { draft = edit(); });

  const goToLine = line => {
    const start = text.value.split('\n').slice(0, line - 1).join('\n').length + (line > 1);
    text.focus();
    text.setSelectionRange(start, (text.value + '\n').indexOf('\n', start));
    text.scrollTop = (line - 5) * parseFloat(getComputedStyle(text).lineHeight);
  };
  const report = error => put(problems, error.message.split('\n').map(problem => {
    const line = Number(problem.match(/^line (\d+)/)?.[1]);
    const rebase = async () => { draft = { text: text.value, base: (await get('policy')).version }; review(); };
    return notice('bad', h('span', problem), line > 0 && button('Go to line', () => goToLine(line), 'small'),
      error.status === 409 && button('Compare with theirs', rebase, 'small'));
  }));
  async function review() {
    try {
      const { diff, version } = await post('policy/preview', edit());
      put(problems, !diff && notice('good', 'The policy is valid, and the same as the one in force.'));
      if (diff) ask(`Apply as version ${version}`, [diffView(diff), reasonField()], 'Apply', async values => {
        await post('policy', { ...edit(), ...values });
        draft = null;
        return `Version ${version} is in force on every node within two seconds.`;
      });
    } catch (error) {
      report(error);
    }
  }
  const discard = () => { draft = null; text.value = current.text; put(problems); };
  return card('', text, problems, editable && h('div.actions.foot', button('Discard edits', discard), button('Review changes', review, 'primary')));
}

function history(versions, current, editable) {
  const rollback = to => button(`Roll back to version ${to}`, () => ask(`Roll back to version ${to}`,
    [h('p', 'Its text is applied as a new version. Counts and bans are kept.'), reasonField()], 'Roll back', async values => {
      await post('policy/rollback', { ...values, to, base: current.version });
      draft = null;
      return 'Rolled back.';
    }), 'small');
  if (!versions.length) return empty('No changes yet', 'Every version is kept here with its author, reason and diff.');
  return [versions.map(v => h('details.version',
    h('summary', h('b', `Version ${v.version} `), v.version === current.version && badge('latest', 'good'),
      h('div.quiet', v.author, ', ', moment(v.time)), note(v.reason)),
    v.diff && diffView(v.diff), editable && v.version !== current.version && rollback(v.version))),
  editable && h('div.more', rollback(0))];
}

export default async function policy() {
  const [current, { versions }] = await Promise.all([get('policy'), get('policy/history')]);
  const editable = may('admin') && !current.pinned;
  return [
    heading('Policy', !current.pinned && !current.problem && (current.version ? `Version ${current.version} is in force.` : 'The built-in policy is in force.')),
    current.problem && notice('bad', h('span', `This node enforces an earlier version: ${current.problem}`)),
    current.pinned && notice('warn', h('span', 'This node is pinned to ', h('b', current.pinned), '. Change the policy there; its reloads are in the audit trail.')),
    h('div.grid.wide', editor(current, editable), card('History', history(versions, current, editable))),
  ];
}
