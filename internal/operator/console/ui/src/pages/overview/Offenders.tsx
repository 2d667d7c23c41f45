import { Card } from '../../parts/Card';
import { Empty } from '../../parts/Empty';
import { TallyTable } from '../../tables/TallyTable';
import type { Overview } from '../../types';

export function Offenders({ offenders }: Pick<Overview, 'offenders'>) {
  const tallies = offenders.map(({ subject, refused }) => ({ subject, times: refused }));
  return (
    <Card title="Most refused in the last half hour or more">
      {tallies.length > 0 ? (
        <TallyTable heading="Address" tallies={tallies} />
      ) : (
        <Empty title="No address stands out">Those that are refused most will be listed here.</Empty>
      )}
    </Card>
  );
}
