import { plural } from '../../format';
import { Notice } from '../../parts/Notice';
import type { Overview } from '../../types';

function noticeOf({ severity, topic, message, fix }: Overview['findings'][number]) {
  return (
    <Notice key={topic + message} tone={severity === 'problem' ? 'bad' : 'warn'}>
      <strong>{topic}:</strong> {message}
      {fix && `. To mend it, ${fix}.`}
    </Notice>
  );
}

export function Alerts({ overview }: { overview: Overview }) {
  const findingsOf = (severity: string) => overview.findings.filter((finding) => finding.severity === severity);
  const warnings = findingsOf('warning');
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
      {findingsOf('problem').map(noticeOf)}
      {warnings.length > 0 && (
        <details>
          <summary>{plural(warnings.length, 'warning')} about the set-up</summary>
          <div class="stack">{warnings.map(noticeOf)}</div>
        </details>
      )}
    </>
  );
}
