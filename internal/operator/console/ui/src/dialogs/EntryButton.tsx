import { act, get, now, post } from '../api';
import { readable, type Values } from '../format';
import { openDialog } from '../overlays';
import { Button, type ButtonKind } from '../parts/Button';
import { Field } from '../parts/Field';
import { Name } from '../parts/Name';
import { useMay } from '../session';
import type { Count, Done, Entry, Scenes } from '../types';
import { Dialog, type Result } from './Dialog';
import { LengthField } from './LengthField';
import { RuleField } from './RuleField';

const titles: Record<string, string> = {
  ban: 'Ban everywhere',
  allow: 'Add to the allow list',
  deny: 'Add to the deny list',
  shared: 'Mark as a shared exit',
  limit: 'Raise a limit',
};

// The value of "for" that keeps an entry's end as it is.
const unchanged = 'unchanged';

interface Props {
  effect: string;
  label: string;
  kind?: ButtonKind;
  subject?: string;
  counts?: Count[];
  /** The entry to edit. Without one, the button adds. */
  entry?: Entry;
}

export function EntryButton({ effect, label, kind, subject, counts, entry }: Props) {
  const takesNames = effect === 'ban' || effect === 'limit';

  async function save(values: Values, isConfirmed: boolean): Promise<Result> {
    const [scene, rule] = values.rule?.split(' ') ?? [];
    const isAsShown = subject !== undefined && values.subject === readable(subject);
    const change = {
      reason: entry?.reason,
      ...values,
      subject: isAsShown ? subject : values.subject,
      effect,
      scene,
      rule,
      limit: Number(values.limit ?? 0),
      for: lengthOf(values.for, entry),
    };
    if (entry) return act('entries', { ...change, subject: entry.subject });
    const preview = await post<Done & Entry>('entries/preview', change);
    if (preview.message && !isConfirmed) return { warning: preview.message };
    return act('entries', { ...change, subject: preview.subject });
  }

  async function open() {
    const known = effect === 'limit' ? await get<Scenes>('scenes') : undefined;
    const usualLength = takesNames ? '1h' : '';
    openDialog(
      <Dialog
        title={entry ? `Edit the ${effect} entry` : titles[effect]}
        verb={effect === 'ban' ? 'Ban' : 'Save'}
        isDangerous={effect === 'ban' || effect === 'deny'}
        onSubmit={save}
      >
        {entry ? (
          <p>
            <Name subject={entry.subject} />
            {entry.reason && (
              <>
                . Its note stays, unless you give a reason: <bdi class="note">{entry.reason}</bdi>
              </>
            )}
          </p>
        ) : (
          <Field label={takesNames ? 'Subject' : 'Address or range'}>
            <input
              name="subject"
              defaultValue={subject && readable(subject)}
              required
              autocomplete="off"
              placeholder={takesNames ? 'An address, a range or an account' : '192.0.2.0/24'}
            />
          </Field>
        )}
        {known && <RuleField scenes={known.scenes} counts={counts} entry={entry} />}
        <LengthField chosen={entry ? unchanged : usualLength} mustEnd={effect === 'limit'} more={entry && { [unchanged]: 'As it is' }} />
      </Dialog>,
    );
  }

  return useMay('admin') ? (
    <Button kind={kind} onClick={open}>
      {label}
    </Button>
  ) : null;
}

function lengthOf(chosen?: string, entry?: Entry): string | undefined {
  if (chosen !== unchanged) return chosen;
  return entry?.until && `${Math.max(1000, Date.parse(entry.until) - now())}ms`;
}
