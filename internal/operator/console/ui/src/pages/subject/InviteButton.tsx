import { post } from '../../api';
import { ConfirmButton } from '../../dialogs/ConfirmButton';
import type { Result } from '../../dialogs/Dialog';
import { readable, type Values } from '../../format';
import { Field } from '../../parts/Field';
import { Moment } from '../../parts/Moment';

export function InviteButton({ subject }: { subject: string }) {
  async function invite(values: Values): Promise<Result> {
    const { link, until } = await post<{ link: string; until: string }>('invite', {
      ...values,
      subject: `account:${values.name}`,
      of: subject,
      name: undefined,
    });
    const hint = link.startsWith('/') ? 'Put the site’s address in front of it.' : undefined;
    return {
      outcome: (
        <>
          <p>
            Send this to the owner, by a way that you trust. It works once, until <Moment time={until} />.
          </p>
          <Field label="The link" hint={hint}>
            <input readOnly value={link} onFocus={(event) => event.currentTarget.select()} />
          </Field>
        </>
      ),
    };
  }

  return (
    <ConfirmButton label="Invite" title="Invite the owner" needs="support" onConfirm={invite}>
      <p>The browser that opens the link becomes a known device, which strangers’ guesses do not lock out. It still needs the password.</p>
      <Field label="The name, as its owner types it">
        <input name="name" required autocomplete="off" defaultValue={readable(subject).slice('account:'.length)} />
      </Field>
      <Field label="The site" hint="Such as https://example.org. Leave it empty for the daemon’s own proxy.">
        <input name="site" type="url" />
      </Field>
    </ConfirmButton>
  );
}
