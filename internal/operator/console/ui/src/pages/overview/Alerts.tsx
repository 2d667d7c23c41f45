import { Notice } from '../../parts/Notice';
import type { Overview } from '../../types';

export function Alerts({ overview }: { overview: Overview }) {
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
      {overview.findings
        .filter((finding) => finding.severity !== 'ok')
        .map(({ severity, topic, message, fix }) => (
          <Notice key={topic + message} tone={severity === 'problem' ? 'bad' : 'warn'}>
            <strong>{topic}:</strong> {message}
            {fix && `. To mend it, ${fix}.`}
          </Notice>
        ))}
    </>
  );
}
