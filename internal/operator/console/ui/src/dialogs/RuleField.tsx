import { Field } from '../parts/Field';
import { Select } from '../parts/Select';
import type { Count, Entry, Scene } from '../types';

interface Props {
  scenes: Scene[];
  counts?: Count[];
  entry?: Entry;
}

/** Offers the rules that count the subject, if that is known, with the one that refuses it chosen. */
export function RuleField({ scenes, counts, entry }: Props) {
  const options: Record<string, string> = {};
  for (const scene of scenes) {
    for (const rule of scene.rules) {
      const isOffered = counts?.some((count) => count.scene === scene.name && count.rule === rule.name) ?? true;
      if (rule.limit > 0 && isOffered) options[`${scene.name} ${rule.name}`] = `${scene.name} / ${rule.name} (${rule.limit} ${rule.per})`;
    }
  }
  const chosen = entry ?? counts?.find((count) => count.reached) ?? counts?.find((count) => count.count);
  const value = chosen && `${chosen.scene} ${chosen.rule ?? ''}`;
  return (
    <div class="row">
      <Field label="Rule">
        <Select name="rule" options={entry && value ? { [value]: options[value] ?? value } : options} chosen={value} />
      </Field>
      <Field label="Limit">
        <input name="limit" type="number" min={1} required defaultValue={entry?.limit} />
      </Field>
    </div>
  );
}
