import { act } from '../../api';
import { ConfirmButton } from '../../dialogs/ConfirmButton';
import { EntryButton } from '../../dialogs/EntryButton';
import { LiftButton } from '../../dialogs/LiftButton';
import { isAccount, isAddress } from '../../format';
import { Badge, type Tone } from '../../parts/Badge';
import { Heading } from '../../parts/Heading';
import { Name } from '../../parts/Name';
import type { Status } from '../../types';

export const states: Record<Status['state'], { word: string; tone: Tone }> = {
  refused: { word: 'refused', tone: 'bad' },
  depends: { word: 'may be refused', tone: 'warn' },
  clear: { word: 'not refused', tone: 'good' },
  unknown: { word: 'unknown', tone: 'plain' },
};

function placeOf(status: Status): string {
  const owner = [status.asn, status.owner].join(' ').trim();
  const lists = status.lists.length > 0 ? `In the policy’s lists: ${status.lists.join(', ')}` : '';
  return [owner, status.country, lists].filter(Boolean).join(' · ');
}

export function SubjectHeading({ status }: { status: Status }) {
  const { subject } = status;
  const counts = status.rules.filter((count) => count.subject === subject);
  const hasCounts = status.rules.some((count) => count.count > 0 || count.level > 0);
  const title = (
    <>
      <Name subject={subject} /> <Badge {...states[status.state]} /> {status.class && <Badge word={status.class} />}
    </>
  );
  return (
    <Heading title={title} subtitle={placeOf(status)}>
      {!status.refused && hasCounts && <LiftButton unban={{ subject }} label="Clear counts" />}
      {counts.length > 0 && <EntryButton effect="limit" label="Raise a limit" subject={subject} counts={counts} />}
      {isAddress(subject) && <EntryButton effect="allow" label="Allow" subject={subject} />}
      <EntryButton effect="ban" label="Ban" subject={subject} />
      {isAccount(subject) && status.state !== 'unknown' && (
        <ConfirmButton
          label="Erase"
          title="Erase the account"
          needs="admin"
          isDangerous
          onConfirm={(values) => act('erase', { ...values, subject })}
        >
          <p>
            This removes all that this page shows of <Name subject={subject} />: its attempts, counts, bans, entries, networks and audit
            records. It cannot be undone.
          </p>
        </ConfirmButton>
      )}
    </Heading>
  );
}
