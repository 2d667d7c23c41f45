import { act } from '../../api';
import { ConfirmButton } from '../../dialogs/ConfirmButton';
import { LengthField } from '../../dialogs/LengthField';
import { LiftButton } from '../../dialogs/LiftButton';
import type { Values } from '../../format';
import { Name } from '../../parts/Name';
import type { Ban } from '../../types';

export function ReviewActions({ ban }: { ban: Ban }) {
  const { subject, scene, rule } = ban;
  const extend = (values: Values) => act('review/extend', { subject, scene, rule, by: values.for, reason: values.reason });
  const where = ban.site_wide ? 'wherever it holds now' : `in ${scene}, and nowhere else`;
  return (
    <div class="actions">
      <ConfirmButton label="Extend" kind="small" needs="admin" isDangerous onConfirm={extend}>
        <p>
          The ban of <Name subject={subject} /> ends later, {where}.
        </p>
        <LengthField label="By" chosen="24h" mustEnd />
      </ConfirmButton>
      <ConfirmButton label="Make permanent" kind="small" needs="admin" isDangerous onConfirm={extend}>
        <p>
          The ban of <Name subject={subject} /> stays until someone lifts it, {where}.
        </p>
      </ConfirmButton>
      <LiftButton unban={{ subject, scene, rule }} label="Let go" kind="small" />
    </div>
  );
}
