import { useContext, useEffect } from 'preact/hooks';
import { messageOf, post } from '../api';
import { dropDraft } from '../draft';
import { toast } from '../overlays';
import { Button } from '../parts/Button';
import { Session } from '../session';
import { switchTheme } from '../theme';
import { Brand } from './Brand';

const items = [
  { page: 'overview', label: 'Overview', icon: 'M4 20V10M10 20V4M16 20v-7M21 20H3' },
  { page: 'attacks', label: 'Attacks', icon: 'M13 3L5 14h6l-1 7 8-11h-6z' },
  { page: 'bans', label: 'Bans', icon: 'M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM5.7 5.7l12.6 12.6' },
  { page: 'review', label: 'Review', icon: 'M9 12l2 2 4-5M5 4h14v16H5z' },
  { page: 'shadow', label: 'Shadow', icon: 'M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 3v18M12 9l6-3M12 15l9-4' },
  { page: 'lists', label: 'Lists', icon: 'M9 6h12M9 12h12M9 18h12M4 6h.01M4 12h.01M4 18h.01' },
  { page: 'policy', label: 'Policy', icon: 'M12 3l8 3v6c0 4.5-3.4 8-8 9-4.6-1-8-4.5-8-9V6z' },
  { page: 'audit', label: 'Audit', icon: 'M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 7v5l3 2' },
];

async function signOut() {
  dropDraft();
  try {
    await post('session/end');
    dispatchEvent(new Event('signedout'));
  } catch (error) {
    toast(`You are still signed in. ${messageOf(error)}`, true);
  }
}

export function Menu({ current }: { current: string }) {
  const { name, role, scenes } = useContext(Session);
  const title = items.find((item) => item.page === current)?.label ?? 'Look up';
  useEffect(() => {
    document.title = `${title} · iplock`;
  }, [title]);
  return (
    <aside>
      <Brand />
      <nav class="menu" aria-label="Pages">
        {items.map(({ page, label, icon }) => (
          <a key={page} href={`#${page}`} aria-current={page === current ? 'page' : undefined}>
            <svg viewBox="0 0 24 24" aria-hidden="true">
              <path d={icon} />
            </svg>
            {label}
          </a>
        ))}
      </nav>
      <div class="account">
        <div>
          <b>{name}</b>{' '}
          <span class="quiet">
            {role}
            {scenes && ` in ${scenes.join(', ')}`}
          </span>
        </div>
        <div class="actions">
          <Button kind="small" onClick={switchTheme}>
            Theme
          </Button>
          <Button kind="small" onClick={signOut}>
            Sign out
          </Button>
        </div>
      </div>
    </aside>
  );
}
