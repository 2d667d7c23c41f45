import { number } from '../../format';
import { Badge } from '../../parts/Badge';
import { Figure } from '../../parts/Figure';
import { href } from '../../route';
import type { Overview, Traffic } from '../../types';
import { sum } from './Chart';

export function Figures({ overview, points }: { overview: Overview; points: Traffic[] }) {
  const refused = sum(points, 'refused');
  const total = sum(points, 'allowed') + refused;
  const ifKnown = (n: number) => (overview.outage ? 'unknown' : number(n));
  let store = (
    <>
      This node <Badge word="healthy" tone="good" />
    </>
  );
  if (overview.outage) store = <Badge word="unreachable" tone="bad" />;
  else if (overview.store === 'redis')
    store = (
      <>
        Redis <Badge word={`${overview.latency_ms.toFixed(1)} ms`} tone="good" />
      </>
    );
  return (
    <div class="grid four">
      <Figure label="Running bans" link={href('bans')}>
        {ifKnown(overview.bans)}
      </Figure>
      <Figure label="Shadow bans" link={href('bans', { shadow: 'true' })}>
        {ifKnown(overview.shadow_bans)}
      </Figure>
      <Figure label="Share refused">{total > 0 ? `${((100 * refused) / total).toFixed(1)}%` : '–'}</Figure>
      <Figure label="Store">{store}</Figure>
    </div>
  );
}
