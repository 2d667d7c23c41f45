import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

interface Props {
  title: ComponentChildren;
  subtitle?: ComponentChildren;
  children?: ComponentChildren;
}

/** Takes the focus when its page opens, so that a screen reader says where one is. The children are the page's actions. */
export function Heading({ title, subtitle, children }: Props) {
  const heading = useRef<HTMLHeadingElement>(null);
  useLayoutEffect(() => {
    scrollTo({ top: 0 });
    const isTyping = document.activeElement?.matches('input:not(#search), dialog *');
    if (!isTyping) heading.current?.focus({ preventScroll: true });
  }, []);
  return (
    <header class="heading">
      <div>
        <h1 ref={heading} tabIndex={-1}>
          {title}
        </h1>
        {subtitle && <p class="quiet">{subtitle}</p>}
      </div>
      <div class="actions">{children}</div>
    </header>
  );
}
