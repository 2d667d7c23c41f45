import { useRef } from 'preact/hooks';
import { post } from '../../api';
import { ConfirmButton } from '../../dialogs/ConfirmButton';
import type { Result } from '../../dialogs/Dialog';
import { LengthField } from '../../dialogs/LengthField';
import type { Values } from '../../format';
import { Field } from '../../parts/Field';
import type { Done } from '../../types';

export function ImportButton({ effect }: { effect: string }) {
  const text = useRef<HTMLTextAreaElement>(null);

  async function readFile(event: Event) {
    const content = await (event.target as HTMLInputElement).files?.[0]?.text();
    if (text.current && content) text.current.value = content;
  }

  async function importList(values: Values): Promise<Result> {
    const done = await post<Done & { bad_lines: number; problems: string[] }>('entries/import', { ...values, effect });
    return done.bad_lines ? { outcome: [done.message, ...done.problems].join('\n') } : done.message;
  }

  return (
    <ConfirmButton label="Import" title={`Import into the ${effect} list`} needs="admin" onConfirm={importList}>
      <Field label="A list file">
        <input type="file" onChange={readFile} />
      </Field>
      <Field label="Or one address or range a line">
        <textarea ref={text} name="text" rows={8} required spellcheck={false} placeholder="192.0.2.0/24  # a note" />
      </Field>
      <LengthField chosen="" />
    </ConfirmButton>
  );
}
