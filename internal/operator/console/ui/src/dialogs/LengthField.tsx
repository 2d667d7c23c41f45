import { Field } from '../parts/Field';
import { Select } from '../parts/Select';

const lengths = { '1h': '1 hour', '24h': '1 day', '7d': '1 week', '30d': '30 days' };

interface Props {
  label?: string;
  chosen: string;
  mustEnd?: boolean;
  more?: Record<string, string>;
}

export function LengthField({ label = 'How long', chosen, mustEnd, more }: Props) {
  const options = { ...more, ...lengths, ...(mustEnd ? {} : { '': 'For good' }) };
  return (
    <Field label={label}>
      <Select name="for" options={options} chosen={chosen} />
    </Field>
  );
}
