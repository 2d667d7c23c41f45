import type { ComponentChildren } from 'preact';
import { useRef } from 'preact/hooks';
import { refresh } from '../hooks';
import { Card } from './Card';
import { Load } from './Load';
import { More } from './More';
import { Rows, type RowsProps } from './Rows';

const pageSize = 50;
const largestPage = 1000;

/** A page may be empty before the end. */
export interface Page<Row> {
  rows: Row[];
  next?: string;
  total?: string;
}

interface Props<Row> extends Omit<RowsProps<Row>, 'rows'> {
  load: (cursor: string, limit: string) => Promise<Page<Row>>;
  whenEmpty: ComponentChildren;
}

/** Pages through the service's rows. It always reads from the top, so that no row is skipped when others have gone. */
export function PagedTable<Row>({ load, whenEmpty, ...rest }: Props<Row>) {
  const wanted = useRef(pageSize);

  async function loadWanted(): Promise<Page<Row>> {
    const limitAfter = (rows: Row[]) => String(Math.min(wanted.current - rows.length, largestPage));
    const all = await load('', limitAfter([]));
    while (all.next && all.rows.length < wanted.current) {
      const more = await load(all.next, limitAfter(all.rows));
      all.rows.push(...more.rows);
      all.next = more.next;
    }
    return all;
  }

  function showMore() {
    wanted.current += pageSize;
    refresh();
  }

  return (
    <Load load={loadWanted}>
      {({ rows, next, total }) => (
        <Card>
          {rows.length === 0 ? (
            whenEmpty
          ) : (
            <>
              <Rows rows={rows} {...rest} />
              <More shown={rows.length} total={total} onMore={next ? showMore : undefined} />
            </>
          )}
        </Card>
      )}
    </Load>
  );
}
