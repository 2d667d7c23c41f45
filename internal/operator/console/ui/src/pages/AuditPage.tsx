import { get } from '../api';
import { Empty } from '../parts/Empty';
import { Filter } from '../parts/Filter';
import { Heading } from '../parts/Heading';
import { PagedTable } from '../parts/PagedTable';
import { QueryInput } from '../parts/QueryInput';
import { Select } from '../parts/Select';
import { Tabs } from '../parts/Tabs';
import { encodeQuery, type Query } from '../route';
import { keyOfRecord, recordColumns } from '../tables/records';
import type { AuditRecord } from '../types';

const actions = [
  'ban',
  'unban',
  'allow',
  'deny',
  'limit',
  'shared',
  'import_allow',
  'import_deny',
  'remove_allow',
  'remove_deny',
  'policy',
  'policy_reload',
  'forget',
  'reset',
  'trust',
  'invite',
  'suspect',
  'many_failures',
  'extend',
  'dealt_with',
  'revoke',
  'erase',
  'attack_start',
  'attack_end',
  'would_ban',
  'quota',
];

const actionOptions = { '': 'Every action', ...Object.fromEntries(actions.map((name) => [name, name.replaceAll('_', ' ')])) };

export function AuditPage({ query }: { query: Query }) {
  async function load(cursor: string, limit: string) {
    const page = await get<{ records: AuditRecord[]; more: boolean; cursor: string }>('audit', { ...query, newest: 'true', cursor, limit });
    return { rows: page.records, next: page.more ? page.cursor : undefined };
  }

  const isFiltered = query.search || query.operator || query.action;
  const whenEmpty = isFiltered ? (
    <Empty title="No record fits">Search for a part of an account, an address, an operator’s name or a reason.</Empty>
  ) : (
    <Empty title="Nothing is recorded">To archive the trail each day, use iplock audit --cursor-file.</Empty>
  );
  return (
    <>
      <Heading title="Audit" subtitle="Every ban and every operator’s action, newest first." />
      <div class="toolbar">
        <Tabs page="audit" query={query} name="only" options={{ '': 'Everything', operators: 'Operators', bans: 'Bans by rules' }} />
        <Filter page="audit" query={query}>
          <QueryInput name="search" label="Subject or text" value={query.search} />
          <QueryInput name="operator" label="Operator" value={query.operator} />
          <Select name="action" label="Action" options={actionOptions} chosen={query.action ?? ''} />
        </Filter>
      </div>
      <PagedTable key={encodeQuery(query)} columns={recordColumns} keyOf={keyOfRecord} load={load} whenEmpty={whenEmpty} />
    </>
  );
}
