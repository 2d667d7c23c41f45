import { act, post } from '../../api';
import { ConfirmButton } from '../../dialogs/ConfirmButton';
import type { Values } from '../../format';
import { Card } from '../../parts/Card';
import { Countdown } from '../../parts/Countdown';
import { Moment } from '../../parts/Moment';
import { Name } from '../../parts/Name';
import type { Columns } from '../../parts/Rows';
import { SubjectLink } from '../../parts/SubjectLink';
import { Table } from '../../parts/Table';
import type { FamiliarNetwork, Status } from '../../types';
import { InviteButton } from './InviteButton';

export function KnownClients({ status: { subject, familiar } }: { status: Status }) {
  const name = <Name subject={subject} />;

  async function forget(network: string, values: Values) {
    await post('forget', { ...values, subject, network });
    return `${network} is a stranger’s network again.`;
  }

  const columns: Columns<FamiliarNetwork> = {
    Network: (row) => <SubjectLink subject={row.network} />,
    Scene: (row) => row.scene,
    'Last login': (row) => <Moment time={row.last_login} />,
    'Time left': (row) => <Countdown until={row.until} />,
    '': ({ network }) => (
      <ConfirmButton label="Forget" title="Forget the network" kind="small" needs="support" onConfirm={(values) => forget(network, values)}>
        <p>
          {name} no longer knows {network}. A device there keeps its token: to void that too, use Revoke.
        </p>
      </ConfirmButton>
    ),
  };
  return (
    <Card title="Known clients">
      <div class="toolbar">
        <p>
          Strangers’ guesses do not lock the account on {familiar.length > 0 ? 'these networks, or on ' : ''}a device that has logged in.
        </p>
        <div class="actions">
          <InviteButton subject={subject} />
          <ConfirmButton
            label="Revoke"
            title="Revoke every known client"
            needs="support"
            isDangerous
            onConfirm={(values) => act('revoke', { ...values, subject })}
          >
            <p>
              Every device and familiar network of {name} becomes a stranger, the owner’s too. Its password and sessions stay as they are.
            </p>
          </ConfirmButton>
        </div>
      </div>
      {familiar.length > 0 && <Table columns={columns} rows={familiar} keyOf={(row) => `${row.scene} ${row.network}`} />}
    </Card>
  );
}
