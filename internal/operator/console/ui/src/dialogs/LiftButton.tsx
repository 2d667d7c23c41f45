import { act, post } from '../api';
import type { Values } from '../format';
import { openDialog } from '../overlays';
import { Button, type ButtonKind } from '../parts/Button';
import { Name } from '../parts/Name';
import { useMay } from '../session';
import type { Ban, Cause, Entry, Unban } from '../types';
import { CauseList } from './CauseList';
import { Dialog } from './Dialog';

/** Names one ban, from a row of bans or of entries. */
export function liftOf({ subject, scene, rule, operator }: Ban | Entry): Unban {
  return operator ? { subject, scene, operators_ban: true } : { subject, scene, rule };
}

export function LiftButton({ unban, label = 'Lift', kind }: { unban: Unban; label?: string; kind?: ButtonKind }) {
  async function open() {
    const { causes, total } = await post<{ causes: Cause[]; total: number }>('unban/preview', unban);
    const lift = (values: Values) => act('unban', { ...unban, ...values });
    openDialog(
      total > 0 ? (
        <Dialog title="Lift the ban" verb="Lift ban" onSubmit={lift}>
          <p>This ends:</p>
          <CauseList causes={causes} more={total - causes.length} />
        </Dialog>
      ) : (
        <Dialog title="Clear the counts" verb="Clear" onSubmit={lift}>
          <p>
            No ban of <Name subject={unban.subject} /> is running. This clears its counts and ladder levels.
          </p>
        </Dialog>
      ),
    );
  }

  return useMay('support') ? (
    <Button kind={kind} onClick={open}>
      {label}
    </Button>
  ) : null;
}
