import { get } from '../../api';
import { Heading } from '../../parts/Heading';
import { Load } from '../../parts/Load';
import { Tabs } from '../../parts/Tabs';
import type { Query } from '../../route';
import type { Overview } from '../../types';
import { Alerts } from './Alerts';
import { Chart } from './Chart';
import { Figures } from './Figures';
import { Nodes } from './Nodes';
import { Offenders } from './Offenders';

export function OverviewPage({ query }: { query: Query }) {
  return (
    <>
      <Heading title="Overview" subtitle="The nodes listed below, up to five seconds behind.">
        <Tabs page="overview" query={query} name="span" options={{ '': 'Last hour', day: 'Last day' }} />
      </Heading>
      <Load load={() => get<Overview>('overview')}>
        {(overview) => {
          const points = query.span ? overview.hours : overview.minutes;
          return (
            <>
              <Alerts overview={overview} />
              <Figures overview={overview} points={points} />
              <div class="grid">
                <Chart points={points} series="allowed" label="Allowed" />
                <Chart points={points} series="refused" label="Refused" />
              </div>
              <div class="grid">
                <Offenders offenders={overview.offenders} />
                <Nodes overview={overview} />
              </div>
            </>
          );
        }}
      </Load>
    </>
  );
}
