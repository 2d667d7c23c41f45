import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../api';
import { type Values, valuesOf } from '../format';
import { refresh } from '../hooks';
import { openDialog, toast } from '../overlays';
import { Button } from '../parts/Button';
import { Field } from '../parts/Field';

/**
 * What an action comes to. A text is told in a toast, and closes the dialog. A warning stays, and
 * the same values sent again are confirmed. An outcome stays until the dialog is closed.
 */
export type Result = string | { warning: string } | { outcome: ComponentChildren };

interface Props {
  title: string;
  verb: string;
  isDangerous?: boolean;
  hasNoReason?: boolean;
  onSubmit: (values: Values, isConfirmed: boolean) => Promise<Result>;
  children: ComponentChildren;
}

export function Dialog({ title, verb, isDangerous, hasNoReason, onSubmit, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const isBusy = useRef(false);
  const [problem, setProblem] = useState('');
  const [warnedOf, setWarnedOf] = useState('');
  const [outcome, setOutcome] = useState<ComponentChildren>();
  useLayoutEffect(() => dialog.current?.showModal(), []);

  function show(result: Result, values: Values) {
    setProblem('');
    if (typeof result === 'string') {
      toast(result);
      dialog.current?.close();
    } else if ('warning' in result) {
      setProblem(result.warning);
      setWarnedOf(JSON.stringify(values));
    } else {
      setOutcome(result.outcome);
    }
  }

  async function submit(event: Event) {
    event.preventDefault();
    if (isBusy.current) return;
    isBusy.current = true;
    const values = valuesOf(event.target as HTMLFormElement);
    try {
      show(await onSubmit(values, warnedOf === JSON.stringify(values)), values);
    } catch (error) {
      setProblem(messageOf(error));
    }
    isBusy.current = false;
    refresh();
  }

  return (
    <dialog ref={dialog} aria-label={title} onClose={() => openDialog(null)}>
      <form onSubmit={submit}>
        <h2>{title}</h2>
        {!outcome && children}
        {!outcome && !hasNoReason && (
          <Field label="Reason" hint="Kept in the audit trail, with your name.">
            <input name="reason" maxLength={500} autocomplete="off" />
          </Field>
        )}
        <div class="outcome" role="status">
          {outcome}
        </div>
        <p class="problem" role="alert">
          {problem}
        </p>
        <div class="actions">
          <Button onClick={() => dialog.current?.close()}>{outcome ? 'Close' : 'Cancel'}</Button>
          {!outcome && (
            <button type="submit" class={isDangerous ? 'danger' : 'primary'}>
              {warnedOf ? `${verb} all the same` : verb}
            </button>
          )}
        </div>
      </form>
    </dialog>
  );
}
