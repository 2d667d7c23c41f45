import { number } from '../../format';
import { Card } from '../../parts/Card';
import type { Traffic } from '../../types';

type Series = 'allowed' | 'refused';

export function sum(points: Traffic[], series: Series): number {
  return points.reduce((total, point) => total + point[series], 0);
}

function clock(time: string): string {
  return new Date(time).toLocaleTimeString(undefined, { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' });
}

/** Gives an axis that halves into whole numbers. */
function roundUp(n: number): number {
  const unit = 10 ** Math.floor(Math.log10(Math.max(n, 2)));
  return [2, 4, 6, 8].map((step) => step * unit).find((top) => top >= n) ?? 10 * unit;
}

export function Chart({ points, series, label }: { points: Traffic[]; series: Series; label: string }) {
  const top = roundUp(Math.max(...points.map((point) => point[series])));
  const ticks = [0, 1, 2, 3].map((third) => points[Math.round((third * (points.length - 1)) / 3)]);
  return (
    <Card>
      <div class="figure">
        <span class="quiet">{label}</span>
        <strong>{number(sum(points, series))}</strong>
      </div>
      <div class="chart">
        <div class="scale">
          {[top, top / 2, 0].map((n) => (
            <span key={n}>{n.toLocaleString('en', { notation: 'compact' })}</span>
          ))}
        </div>
        <svg viewBox={`0 0 ${points.length} 100`} preserveAspectRatio="none" role="img" aria-label={`${label} over time`}>
          {points.map((point, x) => {
            const height = point[series] && Math.max(1.5, (100 * point[series]) / top);
            return (
              <g key={point.start}>
                <title>{`${clock(point.start)}: ${number(point[series])} ${series}`}</title>
                <rect class="slot" x={x} width={1} height={100} />
                <rect class={series} x={x + 0.14} width={0.72} y={100 - height} height={height} />
              </g>
            );
          })}
        </svg>
        <div class="times">
          {ticks.map((point) => (
            <span key={point.start}>{clock(point.start)}</span>
          ))}
        </div>
      </div>
    </Card>
  );
}
