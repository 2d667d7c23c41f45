import { get } from '../../api';
import { Card } from '../../parts/Card';
import { Heading } from '../../parts/Heading';
import { Load } from '../../parts/Load';
import { Notice } from '../../parts/Notice';
import { useMay } from '../../session';
import type { Scenes, Version } from '../../types';
import { Editor } from './Editor';
import { Versions } from './Versions';

async function load() {
  const [current, { versions }, { scenes }] = await Promise.all([
    get<Version>('policy'),
    get<{ versions: Version[] }>('policy/history'),
    get<Scenes>('scenes'),
  ]);
  return { current, versions, callSites: scenes.filter((scene) => scene.call_site) };
}

function inForce({ version, author }: Version): string {
  return version ? `Version ${version} is in force. It is by ${author}.` : 'The built-in policy is in force.';
}

export function PolicyPage() {
  const isAdmin = useMay('admin');
  return (
    <Load load={load}>
      {({ current, versions, callSites }) => (
        <>
          <Heading title="Policy" subtitle={!current.pinned && !current.problem && inForce(current)} />
          {current.problem && <Notice tone="bad">This node enforces an earlier version: {current.problem}</Notice>}
          {current.pinned && (
            <Notice tone="warn">
              This node is pinned to <b>{current.pinned}</b>. Change the policy there; its reloads are in the audit trail.
            </Notice>
          )}
          <div class="grid wide">
            <Editor current={current} isEditable={isAdmin && !current.pinned} />
            <Versions versions={versions} current={current} isEditable={isAdmin && !current.pinned} />
          </div>
          {callSites.length > 0 && (
            <Card title="Limits from application code">
              <p class="quiet">A scene of the same name in the policy overrides one of these.</p>
              {callSites.map(({ name, rules: [rule] }) => (
                <p key={name}>
                  <b>{name}</b>: {rule.limit} {rule.per}, by {rule.by.join(' and ')}
                </p>
              ))}
            </Card>
          )}
        </>
      )}
    </Load>
  );
}
