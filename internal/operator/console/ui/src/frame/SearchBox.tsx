import { useRef } from 'preact/hooks';
import { refresh, useEvent } from '../hooks';
import { href } from '../route';

export function SearchBox() {
  const input = useRef<HTMLInputElement>(null);
  useEvent('keydown', (event: KeyboardEvent) => {
    const isTyping = (event.target as Element).matches('input, textarea, select');
    if (event.key !== '/' || isTyping) return;
    event.preventDefault();
    input.current?.select();
  });

  function lookUp(event: Event) {
    event.preventDefault();
    const target = href('subject', { q: input.current?.value });
    if (location.hash === target) refresh();
    location.hash = target;
  }

  return (
    <search>
      <form class="search" onSubmit={lookUp}>
        <input
          id="search"
          ref={input}
          type="search"
          autocomplete="off"
          spellcheck={false}
          placeholder="Account, address or reference"
          aria-label="Look up"
        />
        <kbd>/</kbd>
      </form>
    </search>
  );
}
