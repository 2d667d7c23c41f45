import { get, messageOf } from '../../api';
import { isAccount, readable } from '../../format';
import { Card } from '../../parts/Card';
import { Empty } from '../../parts/Empty';
import { Heading } from '../../parts/Heading';
import { Load } from '../../parts/Load';
import { Notice } from '../../parts/Notice';
import { Table } from '../../parts/Table';
import { href, type Query } from '../../route';
import { entryColumns, keyOfEntry } from '../../tables/entries';
import { keyOfRecord, recordColumns } from '../../tables/records';
import type { Status, Timeline } from '../../types';
import { History } from './History';
import { KnownClients } from './KnownClients';
import { RuleCounts } from './RuleCounts';
import { SubjectHeading } from './SubjectHeading';
import { SuspectNotice } from './SuspectNotice';
import { Verdict } from './Verdict';

export function SubjectPage({ query }: { query: Query }) {
  const person = { subject: query.q?.trim() ?? '', with: query.with?.trim() };
  if (!person.subject) {
    return (
      <>
        <Heading title="Look up" />
        <Card>
          <Empty title="Who is calling?">Search for an account, an address, or the reference on their error page.</Empty>
        </Card>
      </>
    );
  }

  async function load() {
    let problem = '';
    const status = await get<Status>('why', person).catch((error) => {
      if (!person.with) throw error;
      problem = messageOf(error); // the page stays, so that a slip in the second box can be mended
      return get<Status>('why', { subject: person.subject });
    });
    const timeline = await get<Timeline>('timeline', { subject: status.subject });
    return { status, timeline, problem };
  }

  return (
    <Load key={person.with} load={load}>
      {({ status, timeline, problem }) => (
        <>
          <SubjectHeading status={status} />
          {problem && (
            <Notice tone="bad">
              “{person.with}” is left out. {problem}
            </Notice>
          )}
          <SuspectNotice status={status} />
          <Verdict status={status} person={problem ? { subject: person.subject } : person} query={query} />
          {status.history_off && (
            <Card>
              <Empty title="No history">The policy has switched it off.</Empty>
            </Card>
          )}
          {timeline.attempts.length > 0 && <History status={status} timeline={timeline} query={query} />}
          {isAccount(status.subject) && status.state !== 'unknown' && <KnownClients status={status} />}
          <RuleCounts status={status} />
          {status.entries.length > 0 && (
            <Card title="Entries">
              <Table columns={entryColumns} rows={status.entries} keyOf={keyOfEntry} />
            </Card>
          )}
          <Card title="Latest events">
            {status.events.length > 0 ? (
              <Table columns={recordColumns} rows={status.events} keyOf={keyOfRecord} />
            ) : (
              <Empty title="No recent events">Bans and operators’ actions will be listed here.</Empty>
            )}
            {status.events.length > 0 && (
              <div class="more">
                <a class="subject" href={href('audit', { search: readable(status.subject) })}>
                  All of them, in the audit trail
                </a>
              </div>
            )}
          </Card>
        </>
      )}
    </Load>
  );
}
