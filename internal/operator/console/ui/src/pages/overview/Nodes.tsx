import { plural } from '../../format';
import { Badge } from '../../parts/Badge';
import { Card } from '../../parts/Card';
import type { Columns } from '../../parts/Rows';
import { Table } from '../../parts/Table';
import type { Node, Overview } from '../../types';

function policyOf(node: Node): string {
  if (node.pinned) return `pinned to ${node.pinned}`;
  return node.policy_version ? `version ${node.policy_version}` : 'built-in';
}

export function Nodes({ overview: { nodes, lost, outage } }: { overview: Overview }) {
  const columns: Columns<Node> = {
    Name: (node) => (
      <>
        {node.name} {lost.includes(node) && <Badge word="lost" tone="bad" />}
      </>
    ),
    Policy: (node) => <span class="note">{policyOf(node)}</span>,
    iplock: (node) => node.version,
  };
  return (
    <Card title={outage ? 'This node; the others are unknown' : plural(nodes.length, 'node')}>
      <Table columns={columns} rows={[...nodes, ...lost]} keyOf={(_, i) => String(i)} />
    </Card>
  );
}
