import { useContext, useRef, useState } from 'preact/hooks';
import { ApiError, act, get, messageOf, post } from '../../api';
import { Dialog } from '../../dialogs/Dialog';
import { type Draft, keepDraft, loadDraft } from '../../draft';
import type { Values } from '../../format';
import { refresh } from '../../hooks';
import { openDialog } from '../../overlays';
import type { Tone } from '../../parts/Badge';
import { Button } from '../../parts/Button';
import { Card } from '../../parts/Card';
import { Diff } from '../../parts/Diff';
import { Notice } from '../../parts/Notice';
import { Session } from '../../session';
import type { Version } from '../../types';
import { ImpactView } from './ImpactView';

const conflictStatus = 409;

interface Finding {
  tone: Tone;
  text: string;
  isConflict?: boolean;
}

function selectLine(editor: HTMLTextAreaElement, line: number) {
  const before = editor.value.split('\n').slice(0, line - 1);
  const start = before.reduce((length, text) => length + text.length + 1, 0);
  editor.focus();
  editor.setSelectionRange(start, `${editor.value}\n`.indexOf('\n', start));
  editor.scrollTop = (line - 5) * Number.parseFloat(getComputedStyle(editor).lineHeight);
}

export function Editor({ current, isEditable }: { current: Version; isEditable: boolean }) {
  const operator = useContext(Session).name;
  const [draft, setDraft] = useState(() => (isEditable ? loadDraft(operator) : undefined));
  const [findings, setFindings] = useState<Finding[]>([]);
  const editor = useRef<HTMLTextAreaElement>(null);
  const { text, base } = draft ?? { text: current.text, base: current.version };

  function change(next: Draft | undefined) {
    keepDraft(operator, next);
    setDraft(next);
  }

  /** What is applied is the text that the diff was made of, whatever is typed meanwhile. */
  async function review(overTheirs: boolean) {
    const latest = await get<Version>('policy');
    const shown = await post<Version>('policy/merge', { text, base: overTheirs ? latest.version : base });
    if (!shown.diff) {
      const theirs = latest.version === base ? '' : ` That is version ${latest.version} by ${latest.author}, which came meanwhile.`;
      setFindings([{ tone: 'good', text: `The policy is valid, and changes nothing in the one in force.${theirs}` }]);
      refresh();
      return;
    }
    setFindings([]);
    const warning = overTheirs
      ? `This replaces version ${latest.version} by ${latest.author}. Their changes are undone where the diff removes them.`
      : shown.message;

    async function apply(values: Values) {
      const message = await act('policy', { ...values, text: shown.text, base: shown.version - 1 });
      if (loadDraft(operator)?.text === text) change(undefined);
      return message;
    }

    openDialog(
      <Dialog title={`Apply as version ${shown.version}`} verb="Apply" onSubmit={apply}>
        {warning && <Notice tone="warn">{warning}</Notice>}
        <Diff text={shown.diff} />
        <ImpactView text={shown.text} />
      </Dialog>,
    );
  }

  function report(error: unknown) {
    const isConflict = error instanceof ApiError && error.status === conflictStatus;
    setFindings(
      messageOf(error)
        .split('\n')
        .map((line) => ({ tone: 'bad', text: line, isConflict })),
    );
  }

  function actionFor(finding: Finding) {
    if (finding.isConflict)
      return (
        <Button kind="small" onClick={() => review(true).catch(report)}>
          Compare with theirs
        </Button>
      );
    const line = Number(finding.text.match(/^line (\d+)/)?.[1]);
    return (
      line > 0 && (
        <Button kind="small" onClick={() => editor.current && selectLine(editor.current, line)}>
          Go to line
        </Button>
      )
    );
  }

  async function discard() {
    change(undefined);
    setFindings([]);
    return 'The draft is discarded.';
  }

  const discardDialog = (
    <Dialog title="Discard your edits" verb="Discard" isDangerous hasNoReason onSubmit={discard}>
      <p>The draft is deleted, and the editor shows the policy in force.</p>
    </Dialog>
  );
  return (
    <Card>
      <textarea
        ref={editor}
        class="editor"
        spellcheck={false}
        wrap="off"
        readOnly={!isEditable}
        aria-label="Policy"
        value={text}
        onInput={({ currentTarget: { value } }) => change(value === current.text ? undefined : { text: value, base })}
      />
      {draft && (
        <Notice tone="warn">
          <b>This is your draft, not the policy in force.</b>{' '}
          {base === current.version
            ? 'It is kept in this tab until you close it or sign out.'
            : `It began from ${base ? `version ${base}` : 'the built-in policy'}, and version ${current.version} has come since, by ${current.author}.`}
        </Notice>
      )}
      <div role="alert">
        {findings.map((finding) => (
          <Notice key={finding.text} tone={finding.tone} action={actionFor(finding)}>
            {finding.text}
          </Notice>
        ))}
      </div>
      {isEditable && (
        <div class="actions foot">
          {draft && <Button onClick={() => openDialog(discardDialog)}>Discard edits</Button>}
          <Button kind="primary" onClick={() => review(false).catch(report)}>
            Review changes
          </Button>
        </div>
      )}
    </Card>
  );
}
