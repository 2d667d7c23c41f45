import { get } from '../api';
import { isHidden } from '../format';
import { Badge } from '../parts/Badge';
import { Card } from '../parts/Card';
import { Empty } from '../parts/Empty';
import { Heading } from '../parts/Heading';
import { Load } from '../parts/Load';
import { Meter } from '../parts/Meter';
import type { Columns } from '../parts/Rows';
import { RuleName } from '../parts/RuleName';
import { SubjectLink } from '../parts/SubjectLink';
import { Table } from '../parts/Table';
import { href } from '../route';
import { TrialTable } from '../tables/TrialTable';
import type { Shadowed, Trial } from '../types';

function columnsUpTo(most: number): Columns<Shadowed> {
  return {
    Subject: (row) => (
      <>
        <SubjectLink subject={row.subject} /> {row.logged_in && <Badge word="has logged in" tone="warn" />}
      </>
    ),
    Rule: (row) => <RuleName scene={row.scene} rule={row.rule} />,
    'At least': (row) => <Meter value={row.times} max={most} />,
  };
}

export function ShadowPage() {
  return (
    <>
      <Heading
        title="Shadow"
        subtitle="Whom the rules on trial would have refused, on all nodes. A rule’s totals start anew when it is changed."
      >
        <a class="button" href={href('bans', { shadow: 'true' })}>
          Shadow bans
        </a>
      </Heading>
      <Load load={() => get<{ trials: Trial[]; subjects: Shadowed[] }>('shadow')}>
        {({ trials, subjects }) => (
          <>
            <Card>
              {trials.length > 0 ? (
                <TrialTable trials={trials} />
              ) : (
                <Empty title="Nothing is in shadow mode">
                  A rule with shadow: true lists here whom it would have refused, and refuses nobody.
                </Empty>
              )}
            </Card>
            {subjects.length > 0 && (
              <Card title="Up to 1,000 of them, the most frequent first">
                <Table
                  columns={columnsUpTo(subjects[0].times)}
                  rows={subjects}
                  keyOf={(row, i) => `${isHidden(row.subject) ? i : row.subject} ${row.scene} ${row.rule}`}
                  firstPage={50}
                />
              </Card>
            )}
          </>
        )}
      </Load>
    </>
  );
}
