import { duration } from '../format';
import { Diff } from '../parts/Diff';
import type { AuditRecord } from '../types';

function factsOf(record: AuditRecord): string[] {
  const facts: string[] = [];
  if (record.until && !record.percent) {
    const seconds = Math.round((Date.parse(record.until) - Date.parse(record.time)) / 1000);
    facts.push(`for ${duration(seconds * 1000)}`);
  }
  if (record.level) facts.push(`level ${record.level}`);
  if (record.count && record.percent) facts.push(`${record.percent}% of ${record.count}`);
  else if (record.count) facts.push(`${record.operator ? 'count' : 'after'} ${record.count}`);
  if (record.ip && record.ip !== record.subject) facts.push(`from ${record.ip}`);
  return facts;
}

export function RecordDetails({ record }: { record: AuditRecord }) {
  const [firstLine, ...lines] = (record.detail ?? '').split('\n');
  const rest = lines.join('\n').trim();
  const isImport = record.action.startsWith('import_');
  const origin = `node ${record.node}${record.user_agent ? `, user agent ${record.user_agent}` : ''}`;
  return (
    <>
      <bdi class="note">{record.reason}</bdi>
      <div class="quiet note" title={origin}>
        {[...factsOf(record), firstLine].filter(Boolean).join(', ')}
      </div>
      {rest && (
        <details>
          <summary>{isImport ? 'Addresses' : 'Diff'}</summary>
          {isImport ? <p class="note">{rest}</p> : <Diff text={rest} />}
        </details>
      )}
    </>
  );
}
