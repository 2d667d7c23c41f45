import { plural } from '../../format';
import { Notice } from '../../parts/Notice';
import type { Overview } from '../../types';

type Finding = Overview['findings'][number];

/** Such a warning may stand for months, and would bury the ones that tell of an event. */
const isAboutSetUp = ({ severity, topic }: Finding) => severity === 'warning' && ['scene', 'rule', 'watch', 'firewall'].includes(topic);

function noticeOf({ severity, topic, message, fix }: Finding) {
  return (
    <Notice key={topic + message} tone={severity === 'problem' ? 'bad' : 'warn'}>
      <strong>{topic}:</strong> {message}
      {fix && `. To mend it, ${fix}.`}
    </Notice>
  );
}

export function Alerts({ overview }: { overview: Overview }) {
  const findings = overview.findings.filter((finding) => finding.severity !== 'ok');
  const warnings = findings.filter(isAboutSetUp);
  return (
    <>
      {overview.attacked.length > 0 && (
        <Notice tone="bad">
          <strong>An attack on {overview.attacked.join(' and ')} is running.</strong>{' '}
          <a class="subject" href="#attacks">
            See whom it hits
          </a>
          .
        </Notice>
      )}
      {overview.outage && (
        <Notice tone="bad">
          <strong>The store is unreachable.</strong> This node decides by each scene’s outage mode, and shows only itself. {overview.outage}
        </Notice>
      )}
      {findings.filter((finding) => !isAboutSetUp(finding)).map(noticeOf)}
      {warnings.length > 0 && (
        <details>
          <summary>{plural(warnings.length, 'warning')} about the set-up</summary>
          <div class="stack">{warnings.map(noticeOf)}</div>
        </details>
      )}
    </>
  );
}
