import { Badge } from '../parts/Badge';
import { Moment } from '../parts/Moment';
import type { Columns } from '../parts/Rows';
import { RuleName } from '../parts/RuleName';
import { SubjectLink } from '../parts/SubjectLink';
import type { AuditRecord } from '../types';
import { RecordDetails } from './RecordDetails';

export const recordColumns: Columns<AuditRecord> = {
  Time: (record) => <Moment time={record.time} />,
  Action: (record) => <Badge word={record.action} />,
  Subject: (record) => <SubjectLink subject={record.subject} />,
  By: (record) => record.operator ?? (record.rule ? <RuleName scene={record.scene} rule={record.rule} /> : record.node),
  Details: (record) => <RecordDetails record={record} />,
};

export function keyOfRecord(record: AuditRecord): string {
  return [record.id, record.time, record.action, record.subject].join(' ');
}
