import { isAddress, number, plural } from '../../format';
import { Badge } from '../../parts/Badge';
import { Card } from '../../parts/Card';
import { Empty } from '../../parts/Empty';
import { Moment } from '../../parts/Moment';
import type { Columns } from '../../parts/Rows';
import { RuleName } from '../../parts/RuleName';
import { SubjectLink } from '../../parts/SubjectLink';
import { Table } from '../../parts/Table';
import { Tabs } from '../../parts/Tabs';
import type { Query } from '../../route';
import type { Attempt, Status, Timeline } from '../../types';
import { RelatedTable } from './RelatedTable';

const views: Record<string, { label: string; outcomes: string[] }> = {
  '': { label: 'Logins and guesses', outcomes: ['success', 'partial', 'failure'] },
  logins: { label: 'Logins', outcomes: ['success', 'partial'] },
  stopped: { label: 'Stopped (a sample)', outcomes: ['refused', 'challenged'] },
};

const viewLabels = Object.fromEntries(Object.entries(views).map(([name, { label }]) => [name, label]));

function totalsOf({ attempts, at_least }: Timeline): string {
  const countOf = (outcomes: string[]) => attempts.filter((attempt) => outcomes.includes(attempt.outcome)).length;
  const newClients = attempts.filter((attempt) => attempt.new_client).length;
  const logins = `${plural(countOf(views.logins.outcomes), 'login')} (${number(newClients)} from a new client)`;
  return `${at_least ? 'At least ' : ''}${logins} and ${plural(countOf(['failure']), 'wrong password')}`;
}

/** Answers "who got into my account?", and for an address "whose did it get into?". */
export function History({ status, timeline, query }: { status: Status; timeline: Timeline; query: Query }) {
  const ofAddress = isAddress(status.subject);
  const view = views[query.show ?? ''] ?? views[''];
  const attempts = timeline.attempts.filter((attempt) => view.outcomes.includes(attempt.outcome));
  const columns: Columns<Attempt> = {
    Time: (attempt) => <Moment time={attempt.time} />,
    [ofAddress ? 'Account' : 'Address']: (attempt) => <SubjectLink subject={ofAddress ? attempt.account : attempt.address} />,
    Outcome: (attempt) => (
      <>
        <Badge word={attempt.outcome} /> {attempt.new_client && <Badge word="new client" tone="bad" />}
      </>
    ),
    Where: (attempt) => (attempt.rule ? <RuleName scene={attempt.scene} rule={attempt.rule} /> : attempt.scene),
  };
  return (
    <>
      <Card title="Timeline">
        <div class="toolbar">
          <p>
            {totalsOf(timeline)} since <Moment time={timeline.since} />.{timeline.at_least && ' Only the latest are kept.'}
          </p>
          <Tabs page="subject" query={query} name="show" options={viewLabels} />
        </div>
        {attempts.length > 0 ? (
          <Table key={query.show} columns={columns} rows={attempts} keyOf={(_, i) => String(attempts.length - i)} firstPage={10} />
        ) : (
          <Empty title="None">The other tabs have more.</Empty>
        )}
      </Card>
      <RelatedTable status={status} timeline={timeline} />
    </>
  );
}
