import type { FunctionComponent } from 'preact';
import { useContext } from 'preact/hooks';
import { noteFocus } from '../focus';
import { AuditPage } from '../pages/AuditPage';
import { AttacksPage } from '../pages/attacks/AttacksPage';
import { BansPage } from '../pages/BansPage';
import { ListsPage } from '../pages/lists/ListsPage';
import { OverviewPage } from '../pages/overview/OverviewPage';
import { PolicyPage } from '../pages/policy/PolicyPage';
import { ReviewPage } from '../pages/review/ReviewPage';
import { ShadowPage } from '../pages/ShadowPage';
import { SubjectPage } from '../pages/subject/SubjectPage';
import { Notice } from '../parts/Notice';
import { type Query, useRoute } from '../route';
import { Session } from '../session';
import { Menu } from './Menu';
import { Overlays } from './Overlays';
import { SearchBox } from './SearchBox';

const pages: Record<string, FunctionComponent<{ query: Query }>> = {
  overview: OverviewPage,
  subject: SubjectPage,
  attacks: AttacksPage,
  bans: BansPage,
  review: ReviewPage,
  shadow: ShadowPage,
  lists: ListsPage,
  policy: PolicyPage,
  audit: AuditPage,
};

export function Frame() {
  const { demo } = useContext(Session);
  const route = useRoute();
  const name = Object.hasOwn(pages, route.page) ? route.page : 'overview';
  const Page = pages[name];
  return (
    <>
      <div class="frame">
        <Menu current={name} />
        <div class="content">
          {demo && (
            <Notice tone="warn">
              <b>Demo.</b> These users and attacks are simulated, and nothing is kept.
            </Notice>
          )}
          <SearchBox />
          <main onFocusIn={noteFocus}>
            <Page key={route.query.q} query={route.query} />
          </main>
        </div>
      </div>
      <Overlays />
    </>
  );
}
