import { number, plural } from '../format';
import { Moment } from '../parts/Moment';
import type { Columns } from '../parts/Rows';
import { RuleName } from '../parts/RuleName';
import { Table } from '../parts/Table';
import type { Trial } from '../types';

const columns: Columns<Trial> = {
  Rule: (trial) => <RuleName scene={trial.scene} rule={trial.rule} />,
  'Would have refused': (trial) => (trial.times > 0 ? plural(trial.times, 'time') : 'nobody'),
  Subjects: (trial) => (trial.is_sample ? `over ${number(trial.subjects)}` : number(trial.subjects)),
  'Have logged in': (trial) =>
    trial.is_sample ? `${number(trial.honest)} in a sample of ${number(trial.subjects)}` : number(trial.honest),
  Since: (trial) => <Moment time={trial.since} />,
};

export function TrialTable({ trials }: { trials: Trial[] }) {
  return <Table columns={columns} rows={trials} keyOf={(trial) => `${trial.scene} ${trial.rule}`} />;
}
