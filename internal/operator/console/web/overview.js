import { get } from './api.js';
import { badge, card, empty, figure, h, heading, href, meter, notice, number, subjectLink, svg, table, tabs } from './dom.js';

const sum = (points, name) => points.reduce((total, point) => total + point[name], 0);

const clock = time => new Date(time).toLocaleTimeString(undefined, { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' });

// roundUp gives an axis that halves into whole numbers.
function roundUp(n) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(n, 2)));
  return [2, 4, 6, 8, 10].map(step => step * unit).find(top => top >= n);
}

function chart(points, name, label) {
  const top = roundUp(Math.max(...points.map(point => point[name])));
  const bars = points.map((point, x) => {
    const height = point[name] && Math.max(1.5, 100 * point[name] / top);
    return svg('g', {},
      svg('title', {}, `${clock(point.start)}: ${number(point[name])} ${name}`),
      svg('rect', { class: 'slot', x, width: 1, height: 100 }),
      svg('rect', { class: name, x: x + 0.14, width: 0.72, y: 100 - height, height }));
  });
  const ticks = [0, 1, 2, 3].map(third => h('span', clock(points[Math.round(third * (points.length - 1) / 3)].start)));
  return card('', h('div.figure', h('span.quiet', label), h('strong', number(sum(points, name)))), h('div.chart',
    h('div.scale', [top, top / 2, 0].map(n => h('span', n.toLocaleString('en', { notation: 'compact' })))),
    svg('svg', { viewBox: `0 0 ${points.length} 100`, preserveAspectRatio: 'none', role: 'img', 'aria-label': `${label} over time` }, bars),
    h('div.times', ticks)));
}

function storeHealth(o) {
  if (o.outage) return badge('unreachable', 'bad');
  return o.store === 'redis' ? ['Redis ', badge(o.latency_ms.toFixed(1) + ' ms', 'good')] : ['This node ', badge('healthy', 'good')];
}

const findingNotice = ({ severity, topic, message, fix }) =>
  notice(severity === 'problem' ? 'bad' : 'warn', h('span', h('strong', topic + ': '), message, fix && `. To mend it, ${fix}.`));

export default async function overview(query) {
  const o = await get('overview');
  const points = query.span ? o.hours : o.minutes;
  const total = sum(points, 'allowed') + sum(points, 'refused');
  const most = o.offenders[0]?.refused;
  return [
    heading('Overview', o.outage ? 'The other nodes are unknown' : `${o.nodes.length} ${o.nodes.length === 1 ? 'node' : 'nodes'}, updated every few seconds`,
      tabs('overview', query, 'span', { '': 'Last hour', day: 'Last day' })),
    o.outage && notice('bad', h('strong', 'The store is unreachable. '), 'This node decides by each scene’s outage mode, and shows only itself. ', o.outage),
    o.findings.filter(finding => finding.severity !== 'ok').map(findingNotice),
    h('div.grid.four',
      figure('Running bans', o.outage ? 'unknown' : number(o.bans), href('bans')),
      figure('Shadow bans', o.outage ? 'unknown' : number(o.shadow_bans), href('bans', { shadow: 'true' })),
      figure('Share refused', total ? (100 * sum(points, 'refused') / total).toFixed(1) + '%' : '–'),
      figure('Store', storeHealth(o))),
    h('div.grid', chart(points, 'allowed', 'Allowed'), chart(points, 'refused', 'Refused')),
    h('div.grid',
      card('Top offenders', most ? table({
        Address: row => subjectLink(row.subject),
        'Refused lately': row => h('span.amount', meter(row.refused, most), number(row.refused)),
      }, o.offenders) : empty('Nobody has been refused lately', 'The addresses that are refused most will be listed here.')),
      card('Nodes', table({
        Name: node => [node.name, o.lost.includes(node) && [' ', badge('lost', 'bad')]],
        Policy: node => node.pinned ? `pinned to ${node.pinned}` : node.policy_version ? `version ${node.policy_version}` : 'built-in',
        iplock: node => node.version,
      }, [...o.nodes, ...o.lost]))),
  ];
}
