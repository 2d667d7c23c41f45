import { get } from '../../api';
import { isHidden } from '../../format';
import { Card } from '../../parts/Card';
import { Empty } from '../../parts/Empty';
import { Heading } from '../../parts/Heading';
import { Load } from '../../parts/Load';
import type { Columns } from '../../parts/Rows';
import { Table } from '../../parts/Table';
import { banColumns, keyOfBan } from '../../tables/bans';
import type { Ban } from '../../types';
import { ReviewActions } from './ReviewActions';

const columns: Columns<Ban> = { ...banColumns, '': (ban) => !isHidden(ban.subject) && <ReviewActions ban={ban} /> };

export function ReviewPage() {
  return (
    <>
      <Heading title="Review" subtitle="Those that end first are at the top. Left alone, a ban ends as usual." />
      <Load load={() => get<{ bans: Ban[]; asked: boolean; more: boolean }>('review')}>
        {({ bans, asked, more }) => (
          <Card>
            {bans.length > 0 && <Table columns={columns} rows={bans} keyOf={keyOfBan} firstPage={50} />}
            {more && <p class="quiet">There are more, which appear as these are decided on.</p>}
            {bans.length === 0 && asked && (
              <Empty title="Nothing to review">A long ban appears here until it ends, or someone decides on it.</Empty>
            )}
            {!asked && (
              <Empty title="No rule asks for a review">Give a rule review: 24h, and its bans of that length or more are listed here.</Empty>
            )}
          </Card>
        )}
      </Load>
    </>
  );
}
