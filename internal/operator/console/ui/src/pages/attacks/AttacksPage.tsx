import { get } from '../../api';
import { Card } from '../../parts/Card';
import { Empty } from '../../parts/Empty';
import { Heading } from '../../parts/Heading';
import { Load } from '../../parts/Load';
import { Notice } from '../../parts/Notice';
import type { Attacks } from '../../types';
import { AttackCard } from './AttackCard';
import { SuspectTable } from './SuspectTable';

export function AttacksPage() {
  return (
    <>
      <Heading title="Attacks" subtitle="The last 30 days, as all nodes saw them.">
        <a class="button" href="v1/attacks.csv" download="iplock-attacks.csv">
          Export as CSV
        </a>
      </Heading>
      <Load load={() => get<Attacks>('attacks')}>
        {(all) => (
          <>
            {!all.watched && (
              <Notice tone="warn">The policy has no rule with a share, so an attack on a whole scene is not noticed.</Notice>
            )}
            {all.attacks.map((attack) => (
              <AttackCard key={attack.id} attack={attack} hasMoreSuspects={all.more_suspects} />
            ))}
            {all.watched && all.total === 0 && (
              <Card>
                <Empty title="No attacks">One appears here when many strangers’ logins fail at once.</Empty>
              </Card>
            )}
            {all.total > all.attacks.length && (
              <p class="quiet">
                These are the latest {all.attacks.length} of {all.total}.
              </p>
            )}
            {all.other_suspects.length > 0 && (
              <Card title="Suspected takeovers outside an attack">
                <SuspectTable suspects={all.other_suspects} />
              </Card>
            )}
            {all.more_suspects && <p class="quiet">Only the latest 1,000 suspects are shown. For the others, run iplock suspects.</p>}
          </>
        )}
      </Load>
    </>
  );
}
