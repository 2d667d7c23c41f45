import { act } from '../api';
import { ConfirmButton } from '../dialogs/ConfirmButton';
import { EntryButton } from '../dialogs/EntryButton';
import { LiftButton, liftOf } from '../dialogs/LiftButton';
import type { Values } from '../format';
import { Name } from '../parts/Name';
import type { Entry } from '../types';

const editable = ['allow', 'deny', 'shared', 'limit'];

export function EntryActions({ entry }: { entry: Entry }) {
  const { effect, subject, scene, rule, reason } = entry;
  if (effect === 'ban' || effect === 'site_ban') return <LiftButton unban={liftOf(entry)} kind="small" />;
  if (effect === 'revoked') return null;
  const remove = (values: Values) => act('entries/remove', { ...values, effect, subject, scene, rule });
  return (
    <div class="actions">
      {editable.includes(effect) && <EntryButton effect={effect} entry={entry} label="Edit" kind="small" />}
      <ConfirmButton label="Remove" title="Remove the entry" kind="small" needs="admin" onConfirm={remove}>
        <p>
          Remove the {effect} entry of <Name subject={subject} />
          {reason && ` (${reason})`}?
        </p>
      </ConfirmButton>
    </div>
  );
}
