import { Moment } from '../../parts/Moment';
import { Notice } from '../../parts/Notice';
import { SubjectLink } from '../../parts/SubjectLink';
import type { Status } from '../../types';

/** Tells of the account's latest suspected takeover, until someone has dealt with it. */
export function SuspectNotice({ status }: { status: Status }) {
  const actions = ['suspect', 'dealt_with', 'revoke'];
  const latest = status.events.find((event) => event.subject === status.subject && actions.includes(event.action));
  if (latest?.action !== 'suspect') return null;
  return (
    <Notice tone="bad">
      <strong>It may have been taken over</strong> from <SubjectLink subject={latest.ip ?? ''} />, <Moment time={latest.time} />:{' '}
      {latest.reason}
    </Notice>
  );
}
