import { isHidden } from '../../format';
import { Badge } from '../../parts/Badge';
import { Card } from '../../parts/Card';
import { Countdown } from '../../parts/Countdown';
import { Empty } from '../../parts/Empty';
import { Meter } from '../../parts/Meter';
import type { Columns } from '../../parts/Rows';
import { RuleName } from '../../parts/RuleName';
import { SubjectLink } from '../../parts/SubjectLink';
import { Table } from '../../parts/Table';
import type { Count, Status } from '../../types';

function countInWords(count: Count): string {
  const inFlight = count.in_flight > 0 ? `, ${count.in_flight} in flight` : '';
  if (count.state !== 'banned') return `${count.count} of ${count.limit_by ? 'up to ' : ''}${count.limit}${inFlight}`;
  const raised = count.reached === count.limit ? '' : `; the limit is now ${count.limit}`;
  return `reached ${count.reached}${raised}${inFlight}`;
}

export function RuleCounts({ status }: { status: Status }) {
  const columns: Columns<Count> = {
    Rule: (count) => (
      <>
        <RuleName scene={count.scene} rule={count.rule} />
        {count.subject !== status.subject && (
          <div>
            <SubjectLink subject={count.subject} />
          </div>
        )}
      </>
    ),
    State: (count) => (
      <>
        <Badge word={count.state} /> {count.shadow && <Badge word="shadow" />}
      </>
    ),
    Count: (count) =>
      count.limit ? (
        <Meter value={count.state === 'banned' ? count.limit : count.count} max={count.limit}>
          {countInWords(count)}
        </Meter>
      ) : (
        'a trap'
      ),
    Window: (count) => (count.limit ? count.per.replace(/^in /, '') : '–'),
    Level: (count) => count.level || '–',
    'Time left': (count) => <Countdown until={count.until} never="–" />,
  };
  const isInUse = (count: Count) => Number(count.state !== 'ok' || count.count > 0);
  const counts = status.rules.toSorted((a, b) => isInUse(b) - isInUse(a));
  return (
    <Card title="Rules">
      {counts.length > 0 ? (
        <Table
          columns={columns}
          rows={counts}
          keyOf={(count, i) => `${isHidden(count.subject) ? i : count.subject} ${count.scene} ${count.rule}`}
        />
      ) : (
        <Empty title="No rule counts this subject">For a range, the banned addresses within it are listed here.</Empty>
      )}
    </Card>
  );
}
