import { get, post } from '../api';
import type { Values } from '../format';
import { openDialog } from '../overlays';
import { Button } from '../parts/Button';
import { Notice } from '../parts/Notice';
import { useMay } from '../session';
import type { Done, Status } from '../types';
import { CauseList } from './CauseList';
import { Dialog, type Result } from './Dialog';

export interface Person {
  subject: string;
  with?: string;
}

/** Ends every cause that refuses a person, and then says whether he can log in. */
export function LetInButton({ person }: { person: Person }) {
  async function letIn(values: Values): Promise<Result> {
    const done = await post<Done & { refused: boolean }>('let-in', { ...person, ...values });
    return {
      outcome: (
        <Notice tone={done.refused ? 'bad' : 'plain'}>
          {done.refused && <b>Still refused. </b>}
          {done.message}
        </Notice>
      ),
    };
  }

  async function open() {
    const { causes } = await get<Status>('why', { ...person });
    const staying = causes.filter((cause) => !cause.ends_with_all);
    openDialog(
      <Dialog title="Let them in" verb="End these" onSubmit={letIn}>
        <p>This ends:</p>
        <CauseList causes={causes.filter((cause) => cause.ends_with_all)} />
        {staying.length > 0 && (
          <>
            <p>It does not end:</p>
            <CauseList causes={staying} />
          </>
        )}
      </Dialog>,
    );
  }

  return useMay('support') ? (
    <Button kind="primary" onClick={open}>
      Let them in
    </Button>
  ) : null;
}
