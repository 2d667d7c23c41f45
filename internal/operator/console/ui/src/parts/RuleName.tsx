export function RuleName({ scene, rule }: { scene?: string; rule?: string }) {
  return (
    <>
      {scene && <span class="quiet">{scene} / </span>}
      {rule}
    </>
  );
}
