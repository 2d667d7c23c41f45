import { useState } from 'preact/hooks';
import { number } from '../../format';
import { Badge } from '../../parts/Badge';
import { Card } from '../../parts/Card';
import { Diff } from '../../parts/Diff';
import { Empty } from '../../parts/Empty';
import { Moment } from '../../parts/Moment';
import { More } from '../../parts/More';
import type { Version } from '../../types';
import { RollbackButton } from './RollbackButton';

const firstVersions = 10;

export function Versions({ versions, current, isEditable }: { versions: Version[]; current: Version; isEditable: boolean }) {
  const [showsAll, setShowsAll] = useState(false);
  const shown = showsAll ? versions : versions.slice(0, firstVersions);
  if (versions.length === 0)
    return (
      <Card title="History">
        <Empty title="No changes yet">Every version is kept here with its author, reason and diff.</Empty>
      </Card>
    );
  return (
    <Card title="History">
      {shown.map(({ version, author, time, reason, diff }) => (
        <details key={version} class="version">
          <summary>
            <b>Version {version}</b> {version === current.version && <Badge word="latest" tone="good" />}
            <div class="quiet">
              {author}, <Moment time={time} />
            </div>
            <bdi class="note">{reason}</bdi>
          </summary>
          {diff && <Diff text={diff} />}
          {isEditable && version !== current.version && <RollbackButton to={version} />}
        </details>
      ))}
      {shown.length < versions.length && <More shown={shown.length} total={number(versions.length)} onMore={() => setShowsAll(true)} />}
      {isEditable && (
        <div class="more">
          <RollbackButton to={0} />
        </div>
      )}
    </Card>
  );
}
