import { Badge } from '../parts/Badge';
import { Countdown } from '../parts/Countdown';
import type { Columns } from '../parts/Rows';
import { SubjectLink } from '../parts/SubjectLink';
import type { Entry } from '../types';
import { EntryActions } from './EntryActions';

export const entryColumns: Columns<Entry> = {
  Subject: (entry) => <SubjectLink subject={entry.subject} />,
  Effect: (entry) => (
    <>
      <Badge word={entry.effect} />
      {entry.limit && ` ${entry.limit} in ${entry.scene} ${entry.rule ?? ''}`}
    </>
  ),
  Note: (entry) => <bdi class="note">{entry.reason ?? '–'}</bdi>,
  By: (entry) => entry.operator ?? 'iplock',
  'Time left': (entry) => <Countdown until={entry.until} />,
  '': (entry) => <EntryActions entry={entry} />,
};

export function keyOfEntry(entry: Entry): string {
  return [entry.subject, entry.effect, entry.scene, entry.rule].join(' ');
}
