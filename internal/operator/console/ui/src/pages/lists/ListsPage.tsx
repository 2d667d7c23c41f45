import { get } from '../../api';
import { EntryButton } from '../../dialogs/EntryButton';
import { number } from '../../format';
import { Button } from '../../parts/Button';
import { Empty } from '../../parts/Empty';
import { Filter } from '../../parts/Filter';
import { Heading } from '../../parts/Heading';
import { PagedTable } from '../../parts/PagedTable';
import { QueryInput } from '../../parts/QueryInput';
import { Tabs } from '../../parts/Tabs';
import { encodeQuery, type Query } from '../../route';
import { entryColumns, keyOfEntry } from '../../tables/entries';
import type { Entry } from '../../types';
import { ImportButton } from './ImportButton';

const kinds: Record<string, { label: string; hint: string }> = {
  allow: { label: 'Allow', hint: 'These addresses skip the deny list, bans and address rules. Account rules still hold.' },
  deny: { label: 'Deny', hint: 'These addresses are refused everywhere.' },
  limit: { label: 'Higher limits', hint: 'A subject can be given a higher limit for a while.' },
  shared: {
    label: 'Shared exits',
    hint: 'Offices and carriers: addresses that many people use get no address ban. iplock finds them by itself too.',
  },
  stuffing: { label: 'Stuffing', hint: 'Shared exits on which many accounts are failing. The address rules apply to them again.' },
  gateway: {
    label: 'Gateways',
    hint: 'Other clients come through these addresses, so no rule bans them site-wide or in the firewall. Trust those that are your proxies.',
  },
  targeted: {
    label: 'Targeted',
    hint: 'Shared exits from which one or two accounts are being guessed at. The address rules apply to them again.',
  },
};

const labels = Object.fromEntries(Object.entries(kinds).map(([name, { label }]) => [name, label]));

async function exportList(effect: string) {
  const { text } = await get<{ text: string }>('entries/export', { effect });
  const link = document.createElement('a');
  link.href = URL.createObjectURL(new Blob([text]));
  link.download = `iplock-${effect}.txt`;
  link.click();
}

export function ListsPage({ query }: { query: Query }) {
  const effect = query.effect && Object.hasOwn(kinds, query.effect) ? query.effect : 'allow';
  const isList = ['allow', 'deny', 'shared'].includes(effect);

  async function load(cursor: string, limit: string) {
    const page = await get<{ entries: Entry[]; next?: string; total: number }>('entries', { effect, search: query.search, cursor, limit });
    return { rows: page.entries, next: page.next, total: number(page.total) };
  }

  const whenEmpty = <Empty title={query.search ? 'No entry fits' : 'No entries'}>{kinds[effect].hint}</Empty>;
  return (
    <>
      <Heading title="Lists" subtitle="Entries are shared by the nodes, beside the lists in the policy.">
        {isList && (
          <>
            <Button onClick={() => exportList(effect)}>Export</Button>
            <ImportButton effect={effect} />
          </>
        )}
        {(isList || effect === 'limit') && <EntryButton effect={effect} label="Add entry" kind="primary" />}
      </Heading>
      <div class="toolbar">
        <Tabs page="lists" query={{ ...query, effect }} name="effect" options={labels} />
        <Filter page="lists" query={query}>
          <QueryInput name="search" label="Filter by address or note" value={query.search} />
        </Filter>
      </div>
      <PagedTable key={encodeQuery(query)} columns={entryColumns} keyOf={keyOfEntry} load={load} whenEmpty={whenEmpty} />
    </>
  );
}
