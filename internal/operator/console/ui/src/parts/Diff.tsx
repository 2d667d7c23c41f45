const classes: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'quiet' };

/** Shows a unified diff without its two lines of file names. */
export function Diff({ text }: { text: string }) {
  const lines = text.trimEnd().split('\n').slice(2);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, which the keyboard must be able to do
    <pre class="diff" tabIndex={0}>
      {lines.map((line, i) => (
        <span key={i} class={classes[line[0]]}>{`${line}\n`}</span>
      ))}
    </pre>
  );
}
