import { Fragment } from 'preact';
import { useState } from 'preact/hooks';
import { LetInButton, type Person } from '../../dialogs/LetInButton';
import { LiftButton } from '../../dialogs/LiftButton';
import { isAccount, isAddress, number } from '../../format';
import { CauseWords } from '../../parts/CauseWords';
import { Filter } from '../../parts/Filter';
import { More } from '../../parts/More';
import { Notice } from '../../parts/Notice';
import { QueryInput } from '../../parts/QueryInput';
import { SubjectLink } from '../../parts/SubjectLink';
import type { Query } from '../../route';
import type { Status } from '../../types';
import { states } from './SubjectHeading';

const firstCauses = 8;

/** Answers "why can't this person log in?". */
export function Verdict({ status, person, query }: { status: Status; person: Person; query: Query }) {
  const [showsAll, setShowsAll] = useState(false);
  const { tone } = states[status.state];
  const causes = showsAll ? status.causes : status.causes.slice(0, firstCauses);
  const hasPartner = isAccount(status.subject) || isAddress(status.subject);
  return (
    <>
      {status.state === 'depends' && <Notice tone={tone}>It is not refused itself, but a login or request may still fail:</Notice>}
      {causes.map((cause) => (
        <div key={cause.subject + cause.text} data-key>
          <Notice tone={cause.related ? 'warn' : 'bad'} action={cause.lift && <LiftButton unban={cause.lift} label="Lift ban" />}>
            <CauseWords cause={cause} isLinked />
          </Notice>
        </div>
      ))}
      {causes.length < status.causes.length && (
        <More shown={causes.length} total={number(status.causes.length)} onMore={() => setShowsAll(true)} />
      )}
      {causes.length === 0 && <Notice tone={tone}>{status.summary}</Notice>}
      {status.suggestions && (
        <Notice tone="warn">
          Did you mean{' '}
          {status.suggestions.map((other, i) => (
            <Fragment key={other}>
              {i > 0 && ', '}
              <SubjectLink subject={other} />
            </Fragment>
          ))}
          ? That is banned.
        </Notice>
      )}
      <div class="toolbar">
        {hasPartner && (
          <Filter page="subject" query={query}>
            <QueryInput
              name="with"
              label={isAccount(status.subject) ? 'Add their address or reference' : 'Add their account'}
              value={query.with}
            />
          </Filter>
        )}
        {status.causes.some((cause) => cause.ends_with_all) && <LetInButton person={person} />}
      </div>
    </>
  );
}
