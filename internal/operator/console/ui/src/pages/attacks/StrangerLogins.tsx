import { useState } from 'preact/hooks';
import { act, get } from '../../api';
import { ConfirmButton } from '../../dialogs/ConfirmButton';
import { number } from '../../format';
import { Load } from '../../parts/Load';
import { Moment } from '../../parts/Moment';
import type { Columns } from '../../parts/Rows';
import { SubjectLink } from '../../parts/SubjectLink';
import { Table } from '../../parts/Table';
import type { Attack, Login } from '../../types';

export const loginColumns: Columns<Login> = {
  Account: (login) => <SubjectLink subject={`account:${login.account}`} />,
  From: (login) => <SubjectLink subject={login.ip} />,
  'Got in': (login) => <Moment time={login.at} />,
};

/** They are loaded only when opened, since an attack may have thousands. */
export function StrangerLogins({ attack: { id, stranger_logins, counted_since } }: { attack: Attack }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>Strangers’ logins during it: {number(stranger_logins)}</summary>
      <p class="quiet">
        Each account’s first from each address, since <Moment time={counted_since} />, when the failures began that gave the attack away.
      </p>
      <p>
        <ConfirmButton
          label="Revoke them all"
          kind="small"
          needs="support"
          onConfirm={(values) => act('attacks/revoke', { ...values, id })}
        >
          <p>
            Every device and familiar network of these accounts becomes a stranger, the owners’ too. Their passwords and sessions stay as
            they are.
          </p>
        </ConfirmButton>
      </p>
      {isOpen && (
        <Load load={() => get<{ logins: Login[]; unlisted: number }>('attacks/logins', { id })}>
          {({ logins, unlisted }) => (
            <div>
              <Table columns={loginColumns} rows={logins} keyOf={(login) => `${login.account} ${login.ip}`} />
              {unlisted > 0 && <p class="quiet">Only counted: {number(unlisted)} more.</p>}
            </div>
          )}
        </Load>
      )}
    </details>
  );
}
