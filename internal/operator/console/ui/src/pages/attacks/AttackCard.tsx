import { number } from '../../format';
import { Badge } from '../../parts/Badge';
import { Empty } from '../../parts/Empty';
import { Figure } from '../../parts/Figure';
import { Moment } from '../../parts/Moment';
import { TallyTable } from '../../tables/TallyTable';
import type { Attack } from '../../types';
import { StrangerLogins } from './StrangerLogins';
import { SuspectTable } from './SuspectTable';

export function AttackCard({ attack, hasMoreSuspects }: { attack: Attack; hasMoreSuspects?: boolean }) {
  const tops = { Addresses: attack.addresses, Ranges: attack.ranges, Accounts: attack.accounts };
  return (
    <section class="card attack">
      <h2>
        Attack on {attack.scene} {attack.end ? <Badge word="ended" /> : <Badge word="running" tone="bad" />}
      </h2>
      <p class="quiet">
        From <Moment time={attack.start} />
        {attack.end && (
          <>
            {' '}
            to <Moment time={attack.end} />
          </>
        )}
        , found by the rule {attack.rule}. The counts are of all logins since <Moment time={attack.counted_since} />.
      </p>
      <div class="grid four">
        <Figure label="Wrong passwords checked">{number(attack.failures)}</Figure>
        <Figure label="Refused">{number(attack.refused)}</Figure>
        <Figure label="Challenged">{number(attack.challenged)}</Figure>
        <Figure label="Suspected takeovers">
          {hasMoreSuspects && 'at least '}
          {number(attack.suspects.length)}
        </Figure>
      </div>
      <div class="grid three">
        {Object.entries(tops).map(([heading, tallies]) => (
          <div key={heading}>
            {tallies.length > 0 ? (
              <TallyTable heading={`Top ${heading.toLowerCase()}`} tallies={tallies} />
            ) : (
              <Empty title={heading}>None stands out, or the history is off.</Empty>
            )}
          </div>
        ))}
      </div>
      {attack.suspects.length > 0 && (
        <>
          <h3>Suspected takeovers</h3>
          <SuspectTable suspects={attack.suspects} />
        </>
      )}
      {attack.stranger_logins > 0 && <StrangerLogins attack={attack} />}
    </section>
  );
}
