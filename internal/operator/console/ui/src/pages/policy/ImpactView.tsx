import { useEffect, useState } from 'preact/hooks';
import { messageOf, post } from '../../api';
import { number, plural } from '../../format';
import { Moment } from '../../parts/Moment';
import { Notice } from '../../parts/Notice';
import type { Columns } from '../../parts/Rows';
import { RuleName } from '../../parts/RuleName';
import { Table } from '../../parts/Table';
import { TrialTable } from '../../tables/TrialTable';
import type { Impact } from '../../types';

const columns: Columns<Impact['rules'][number]> = {
  Rule: (row) => <RuleName scene={row.scene} rule={row.rule} />,
  'Would have refused': (row) => plural(row.times, 'time'),
  Addresses: (row) => number(row.clients),
  'Have logged in': (row) => (
    <>
      {number(row.honest)}
      {row.examples.length > 0 && <div class="quiet note">such as {row.examples.join(', ')}</div>}
    </>
  ),
};

/** Shows whom a policy would have refused, beyond those that the one in force did. */
export function ImpactView({ text }: { text: string }) {
  const [impact, setImpact] = useState<Impact>();
  const [problem, setProblem] = useState('');
  useEffect(() => {
    post<Impact>('policy/impact', { text }).then(setImpact, (error) => setProblem(messageOf(error)));
  }, [text]);
  if (problem) return <Notice tone="warn">Whom it would refuse is unknown. {problem}</Notice>;
  if (!impact) return <p class="quiet">Trying it on the latest traffic…</p>;
  const hasSample = impact.logins + impact.requests > 0;
  return (
    <div>
      {impact.trials.length > 0 && (
        <>
          <h3>Leaving shadow mode, as all nodes saw it</h3>
          <TrialTable trials={impact.trials} />
        </>
      )}
      <h3>Tried on a sample</h3>
      {hasSample ? (
        <p>
          Of the latest {plural(impact.logins, 'login')}
          {impact.logins_since && (
            <>
              {' '}
              (since <Moment time={impact.logins_since} />)
            </>
          )}{' '}
          and {plural(impact.requests, 'request')}
          {impact.requests_since && (
            <>
              {' '}
              (since <Moment time={impact.requests_since} />)
            </>
          )}{' '}
          that this node let through, it would have refused or challenged{impact.rules.length > 0 ? ':' : ' none.'}
        </p>
      ) : (
        <p>This node has let nothing through since it started, so whom it would refuse is unknown.</p>
      )}
      {impact.rules.length > 0 && <Table columns={columns} rows={impact.rules} keyOf={(row) => `${row.scene} ${row.rule}`} />}
      {impact.untried.length > 0 && (
        <Notice tone="warn">The sample cannot tell for {impact.untried.join(', ')}. Try that with shadow: true first.</Notice>
      )}
    </div>
  );
}
