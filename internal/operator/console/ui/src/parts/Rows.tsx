import type { ComponentChildren } from 'preact';

/** Maps each heading to a row's cell. The heading of actions is empty. */
export type Columns<Row> = Record<string, (row: Row) => ComponentChildren>;

export interface RowsProps<Row> {
  columns: Columns<Row>;
  rows: Row[];
  keyOf: (row: Row, index: number) => string;
}

/** A whole table. On a phone each row becomes a block, labelled by the headings. */
export function Rows<Row>({ columns, rows, keyOf }: RowsProps<Row>) {
  const cells = Object.entries(columns);
  return (
    <table>
      <thead>
        <tr>{cells.map(([label]) => (label ? <th key={label}>{label}</th> : <td key={label} />))}</tr>
      </thead>
      <tbody>
        {rows.map((row, i) => (
          <tr key={keyOf(row, i)} data-key>
            {cells.map(([label, cell]) => (
              <td key={label} data-label={label}>
                {cell(row)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
