import { useState } from 'preact/hooks';
import { number } from '../format';
import { More } from './More';
import { Rows, type RowsProps } from './Rows';

/** Pages through rows that have all been loaded. The first page is short, since it shares the screen. */
export function Table<Row>({ rows, firstPage = 20, ...rest }: RowsProps<Row> & { firstPage?: number }) {
  const [wanted, setWanted] = useState(firstPage);
  const shown = rows.slice(0, wanted);
  const showMore = shown.length < rows.length ? () => setWanted(wanted + 100) : undefined;
  return (
    <>
      <Rows rows={shown} {...rest} />
      {rows.length > firstPage && <More shown={shown.length} total={number(rows.length)} onMore={showMore} />}
    </>
  );
}
