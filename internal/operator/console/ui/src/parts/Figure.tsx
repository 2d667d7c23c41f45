import type { ComponentChildren } from 'preact';

export function Figure({ label, link, children }: { label: string; link?: string; children: ComponentChildren }) {
  const figure = (
    <div class="figure">
      <span class="quiet">{label}</span>
      <strong>{children}</strong>
    </div>
  );
  return link ? (
    <a class="card" href={link}>
      {figure}
    </a>
  ) : (
    <div class="card">{figure}</div>
  );
}
