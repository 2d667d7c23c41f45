import { act, get, post } from '../../api';
import { Dialog } from '../../dialogs/Dialog';
import { openDialog } from '../../overlays';
import { Button } from '../../parts/Button';
import { Diff } from '../../parts/Diff';
import type { Version } from '../../types';
import { ImpactView } from './ImpactView';

export function RollbackButton({ to }: { to: number }) {
  const title = `Roll back to version ${to}`;

  async function open() {
    const [old, latest] = await Promise.all([get<Version>('policy/version', { version: String(to) }), get<Version>('policy')]);
    const { diff } = await post<Version>('policy/preview', { text: old.text, base: latest.version });
    openDialog(
      <Dialog title={title} verb="Roll back" onSubmit={(values) => act('policy/rollback', { ...values, to, base: latest.version })}>
        <p>Its text is applied as a new version. Counts, bans and your draft are kept.</p>
        {diff ? (
          <>
            <Diff text={diff} />
            <ImpactView text={old.text} />
          </>
        ) : (
          <p>It is the same as the one in force.</p>
        )}
      </Dialog>,
    );
  }

  return (
    <Button kind="small" onClick={open}>
      {title}
    </Button>
  );
}
