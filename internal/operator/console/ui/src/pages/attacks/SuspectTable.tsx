import { act } from '../../api';
import { ConfirmButton } from '../../dialogs/ConfirmButton';
import { Badge } from '../../parts/Badge';
import { Name } from '../../parts/Name';
import type { Columns } from '../../parts/Rows';
import { Table } from '../../parts/Table';
import type { Suspect } from '../../types';
import { loginColumns } from './StrangerLogins';

function actionsFor({ id, account, dealt_with_by }: Suspect) {
  const name = <Name subject={`account:${account}`} />;
  return (
    <div class="actions">
      {!dealt_with_by && (
        <ConfirmButton
          label="Dealt with"
          title="Mark as dealt with"
          kind="small"
          needs="support"
          onConfirm={(values) => act('suspects/deal', { ...values, id })}
        >
          <p>This only records that someone has looked after {name}.</p>
        </ConfirmButton>
      )}
      <ConfirmButton
        label="Revoke"
        kind="small"
        needs="support"
        onConfirm={(values) => act('suspects/deal', { ...values, id, revoke: true })}
      >
        <p>Every device and familiar network of {name} becomes a stranger, the owner’s too. Its password and sessions stay as they are.</p>
      </ConfirmButton>
    </div>
  );
}

const columns: Columns<Suspect> = {
  ...loginColumns,
  Why: (suspect) => <span class="quiet">{suspect.why}</span>,
  State: (suspect) =>
    suspect.dealt_with_by ? <Badge word={`dealt with by ${suspect.dealt_with_by}`} tone="good" /> : <Badge word="open" tone="warn" />,
  '': actionsFor,
};

export function SuspectTable({ suspects }: { suspects: Suspect[] }) {
  return <Table columns={columns} rows={suspects} keyOf={(suspect) => suspect.id} />;
}
