export type Tone = 'good' | 'bad' | 'warn' | 'plain';

const wordsByTone: [Tone, string[]][] = [
  ['bad', ['banned', 'limited', 'ban', 'site_ban', 'deny', 'stuffing', 'targeted', 'refused']],
  ['warn', ['failure', 'challenged', 'full', 'depends', 'would_ban', 'shadow']],
  ['good', ['success', 'ok', 'allow', 'unban']],
];

export function Badge({ word, tone }: { word: string; tone?: Tone }) {
  const usual = wordsByTone.find(([, words]) => words.includes(word))?.[0];
  return <span class={`badge ${tone ?? usual ?? 'plain'}`}>{word.replaceAll('_', ' ')}</span>;
}
