import type { Cause } from '../types';
import { Countdown } from './Countdown';
import { Name } from './Name';
import { SubjectLink } from './SubjectLink';

export function CauseWords({ cause, isLinked }: { cause: Cause; isLinked?: boolean }) {
  return (
    <>
      {isLinked ? <SubjectLink subject={cause.subject} /> : <Name subject={cause.subject} />} <bdi>{cause.text}</bdi>.
      {cause.until && (
        <>
          {' '}
          Time left:{' '}
          <b>
            <Countdown until={cause.until} />
          </b>
          .
        </>
      )}
    </>
  );
}
