import { LiftButton, liftOf } from '../dialogs/LiftButton';
import { isHidden } from '../format';
import { Countdown } from '../parts/Countdown';
import type { Columns } from '../parts/Rows';
import { RuleName } from '../parts/RuleName';
import { SubjectLink } from '../parts/SubjectLink';
import type { Ban } from '../types';

export const banColumns: Columns<Ban> = {
  Subject: (ban) => <SubjectLink subject={ban.subject} />,
  Where: (ban) => (ban.site_wide ? (ban.reach ?? 'everywhere') : ban.scene),
  By: (ban) =>
    ban.operator ? (
      <>
        {ban.operator}
        <div class="quiet">
          <bdi class="note">{ban.reason}</bdi>
        </div>
      </>
    ) : (
      <RuleName scene={ban.scene} rule={ban.rule} />
    ),
  Level: (ban) => ban.level || '–',
  'Time left': (ban) => <Countdown until={ban.until} />,
  '': (ban) => !ban.shadow && !isHidden(ban.subject) && <LiftButton unban={liftOf(ban)} kind="small" />,
};

/** Hidden names all look alike, so their place tells them apart. */
export function keyOfBan(ban: Ban, index: number): string {
  return [isHidden(ban.subject) ? index : ban.subject, ban.scene, ban.rule, ban.operator].join(' ');
}
