import { isHidden } from '../format';
import { Meter } from '../parts/Meter';
import type { Columns } from '../parts/Rows';
import { SubjectLink } from '../parts/SubjectLink';
import { Table } from '../parts/Table';
import type { Tally } from '../types';

/** The most frequent subjects. Their counts are lower bounds. */
export function TallyTable({ heading, tallies }: { heading: string; tallies: Tally[] }) {
  const columns: Columns<Tally> = {
    [heading]: (tally) => <SubjectLink subject={tally.subject} />,
    'At least': (tally) => <Meter value={tally.times} max={tallies[0].times} />,
  };
  return (
    <Table columns={columns} rows={tallies} keyOf={(tally, i) => (isHidden(tally.subject) ? String(i) : tally.subject)} firstPage={10} />
  );
}
