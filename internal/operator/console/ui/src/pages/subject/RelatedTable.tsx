import { isAddress, isHidden, number } from '../../format';
import { Badge } from '../../parts/Badge';
import { Card } from '../../parts/Card';
import { Moment } from '../../parts/Moment';
import type { Columns } from '../../parts/Rows';
import { SubjectLink } from '../../parts/SubjectLink';
import { Table } from '../../parts/Table';
import type { Related, Status, Timeline } from '../../types';

export function RelatedTable({ status, timeline }: { status: Status; timeline: Timeline }) {
  const ofAddress = isAddress(status.subject);
  const isRefused = (row: Related) =>
    !isHidden(row.subject) && status.related.some((other) => other.subject === row.subject && other.refused);
  const columns: Columns<Related> = {
    [ofAddress ? 'Account' : 'Address']: (row) => (
      <>
        <SubjectLink subject={row.subject} /> {isRefused(row) && <Badge word="refused" />}
      </>
    ),
    Logins: (row) => row.successes || '–',
    'First got in': (row) => <Moment time={row.got_in} />,
    'Wrong passwords': (row) => row.failures || '–',
    'Stopped, at least': (row) => row.stopped || '–',
    'First try': (row) => <Moment time={row.first} />,
    'Last try': (row) => <Moment time={row.last} />,
  };
  const checked = timeline.related.filter((row) => row.successes + row.failures > 0).length;
  const stopped = timeline.related.length - checked;
  return (
    <Card title={ofAddress ? 'Accounts that it tried' : 'Addresses that tried it'}>
      <p>
        {timeline.at_least && 'At least '}
        {number(checked)} had a password checked
        {stopped > 0 && `, and at least ${number(stopped)} more ${stopped === 1 ? 'was' : 'were'} stopped before that`}. Those that got in
        come first.
      </p>
      <Table columns={columns} rows={timeline.related} keyOf={(row, i) => (isHidden(row.subject) ? String(i) : row.subject)} />
    </Card>
  );
}
