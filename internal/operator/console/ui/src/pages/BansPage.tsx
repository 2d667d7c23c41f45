import { useEffect, useState } from 'preact/hooks';
import { get } from '../api';
import { EntryButton } from '../dialogs/EntryButton';
import { number } from '../format';
import { Empty } from '../parts/Empty';
import { Filter } from '../parts/Filter';
import { Heading } from '../parts/Heading';
import { PagedTable } from '../parts/PagedTable';
import { QueryInput } from '../parts/QueryInput';
import { Select } from '../parts/Select';
import { Tabs } from '../parts/Tabs';
import { encodeQuery, type Query } from '../route';
import { banColumns, keyOfBan } from '../tables/bans';
import type { Ban, Scene, Scenes } from '../types';

interface BanPage {
  bans: Ban[];
  next?: string;
  total: number;
  at_least?: boolean;
}

function whenEmpty(query: Query) {
  if (query.search || query.scene) return <Empty title="No ban fits">Search for a whole address, a range, or a part of an account.</Empty>;
  if (query.shadow)
    return <Empty title="No shadow bans">A rule with shadow: true lists here whom it would have banned, and refuses nobody.</Empty>;
  return <Empty title="Nobody is banned">A ban appears here as soon as a rule or an operator makes one.</Empty>;
}

export function BansPage({ query }: { query: Query }) {
  const [scenes, setScenes] = useState<Scene[]>([]);
  useEffect(() => {
    get<Scenes>('scenes').then(
      (known) => setScenes(known.scenes),
      () => setScenes([]),
    ); // the table says what is wrong
  }, []);
  const names = [...scenes.map((scene) => scene.name), query.scene ?? ''];
  const options = { '': '', ...Object.fromEntries(names.map((name) => [name, name])) };

  async function load(cursor: string, limit: string) {
    const page = await get<BanPage>('bans', { ...query, cursor, limit });
    return { rows: page.bans, next: page.next, total: `${page.at_least ? 'at least ' : ''}${number(page.total)}` };
  }

  return (
    <>
      <Heading title="Bans" subtitle="Each ends by itself when its time is up.">
        <EntryButton effect="ban" label="Ban a subject" kind="primary" />
      </Heading>
      <div class="toolbar">
        <Tabs page="bans" query={query} name="shadow" options={{ '': 'In force', true: 'Shadow' }} />
        <Filter page="bans" query={query}>
          <QueryInput name="search" label="Filter by subject or range" value={query.search} />
          <Select name="scene" label="Scene" options={{ ...options, '': 'Every scene' }} chosen={query.scene ?? ''} />
        </Filter>
      </div>
      <PagedTable key={encodeQuery(query)} columns={banColumns} keyOf={keyOfBan} load={load} whenEmpty={whenEmpty(query)} />
    </>
  );
}
