import { useEffect, useLayoutEffect, useMemo, useState } from 'preact/hooks';
import { ArticleControls, useArticleState } from '../article/controls.js';
import { Outline } from '../article/outline.js';
import { Boundary, lazy } from '../ui/fallbacks.js';
import { Button } from '../ui/form.js';
import { spoken } from '../ui/format.js';
import { Icon, IconButton } from '../ui/icon.js';
import icon from '../ui/icon.svg';
import { useLive, useMe, useOnline } from '../ui/live.js';
import { Menu } from '../ui/menu.js';
import { Avatar, nameOf, rosterOf } from '../ui/people.js';
import { applyTheme, THEMES } from '../ui/preferences.js';
import { hrefOf, type Route, SERVER } from '../ui/route.js';
import { SaveMark } from './save-mark.js';

const ArticlePage = lazy(async () => (await import('../article/page.js')).ArticlePage);
const documents = () => import('../documents/view.js');
const DocumentsView = lazy(async () => (await documents()).DocumentsView);
const DocumentControls = lazy(async () => (await documents()).DocumentControls);
const Tree = lazy(async () => (await documents()).Tree);
const home = () => import('../home/home.js');
const HomeBadge = lazy(async () => (await home()).HomeBadge);
const VIEWS = {
  home: lazy(async () => (await home()).Home),
  board: lazy(async () => (await import('../board/board.js')).Board),
  search: lazy(async () => (await import('../views/search.js')).Search),
  team: lazy(async () => (await import('../views/team.js')).Team),
  messages: lazy(async () => (await import('../views/messages.js')).Messages),
  activity: lazy(async () => (await import('../history/activity.js')).Activity),
  history: lazy(async () => (await import('../history/history.js')).History),
  workflow: lazy(async () => (await import('../views/workflow.js')).Workflow),
  state: lazy(async () => (await import('../views/state.js')).State),
};
const NAMES = [
  'home',
  'documents',
  'board',
  'article',
  'search',
  'team',
  'messages',
  'activity',
  'history',
  'workflow',
  'state',
] as const;
const NEED_SERVER: readonly string[] = ['search', 'activity', 'history'];
const MAX_FACES = 6;

function Faces({ href }: { href: string }) {
  const me = useMe();
  useLive((changed) => me.presence.subscribe(changed));
  const others = me.presence.get().filter(({ name }) => name !== me.member.name);
  if (others.length === 0) return null;
  return (
    <a class="faces" href={href} aria-label={`${others.length} more online`}>
      {others.slice(0, MAX_FACES).map(({ name, status, task }) => (
        <Avatar key={name} name={name} title={[me.displayNameOf(name), task ?? status].filter(Boolean).join(': ')} />
      ))}
      {others.length > MAX_FACES && <span class="count">+{others.length - MAX_FACES}</span>}
    </a>
  );
}

function useUnreadCount(): number {
  const me = useMe();
  useLive((changed) => me.inbox.subscribe(changed));
  return me.inbox.get({ unread: true }).length;
}

function Unread() {
  const count = useUnreadCount();
  return count > 0 ? <span class="badge">{count}</span> : null;
}

/** On a phone the sidebar's badge is out of sight, so the button that opens it has a dot. */
function DrawerButton({ open }: { open(): void }) {
  const unread = useUnreadCount() > 0;
  const label = unread ? 'Menu, with unread messages' : 'Menu';
  return <IconButton icon="menu" label={label} class={`drawer-button ${unread ? 'dotted' : ''}`} onClick={open} />;
}

export function Shell({ route, signOut }: { route: Route; signOut(): Promise<void> }) {
  const me = useMe();
  const { article, workspace, member } = me;
  useLive((changed) => article.subscribeToOutline(changed));
  useLive((changed) => rosterOf(me).subscribe(changed));
  const online = useOnline();
  const [drawer, setDrawer] = useState(false);
  const href = (view: string): string => hrefOf({ workspace, member: member.name, view });
  const state = useArticleState(href('article'));
  const view = NAMES.find((name) => name === route.view) ?? 'home';
  const View = view === 'article' || view === 'documents' ? undefined : VIEWS[view];
  // The same element each time, so that drawing the shell does not count again.
  const badge = useMemo(() => <HomeBadge />, [me.partitions.join()]);

  useEffect(() => {
    document.title = `${article.topic ?? workspace} · Coslate`;
  }, [article.topic]);
  useLayoutEffect(() => setDrawer(false), [view, state.target]);
  useEffect(() => {
    const shortcut = (event: KeyboardEvent): void => {
      if (event.key === 'Escape') setDrawer(false);
      if (event.key !== 'k' || !(event.metaKey || event.ctrlKey)) return;
      event.preventDefault();
      location.hash = href('search');
    };
    addEventListener('keydown', shortcut);
    return () => removeEventListener('keydown', shortcut);
  }, []);

  function openDrawer(): void {
    setDrawer(true);
    requestAnimationFrame(() => document.querySelector<HTMLElement>('.sidebar [aria-current]')?.focus());
  }

  return (
    <div class={`shell ${drawer ? 'drawer-open' : ''}`}>
      <Button class="skip" onClick={() => document.querySelector('main')?.focus()}>
        Skip to content
      </Button>
      <aside class="sidebar" aria-label="Workspace">
        <a class="row brand" href={SERVER} title="All workspaces">
          <img src={icon} alt="" width={20} height={20} />
          <span class="clip">{workspace}</span>
        </a>
        <nav aria-label="Views">
          {NAMES.map((name) => (
            <a
              key={name}
              href={href(name)}
              aria-current={name === view ? 'page' : undefined}
              onClick={() => setDrawer(false)}
            >
              <Icon name={name} />
              {spoken(name)}
              {name === 'home' && badge}
              {name === 'messages' && <Unread />}
            </a>
          ))}
        </nav>
        {view === 'documents' ? (
          <Tree route={route} onOpen={() => setDrawer(false)} />
        ) : (
          <Outline state={state} showing={view === 'article'} prepare={ArticlePage.preload} />
        )}
        <Menu
          label={`Account of ${me.displayNameOf(member.name)}`}
          items={[
            ...THEMES.map((theme) => [`${spoken(theme)} theme`, () => applyTheme(theme)] as const),
            ['Sign out', signOut],
          ]}
        >
          <Avatar name={member.name} />
          <span class="clip" dir="auto">
            {nameOf(me, member.name)}
          </span>
          <span class="muted">{member.role}</span>
        </Menu>
      </aside>
      {drawer && <Button class="scrim" aria-label="Close the menu" onClick={() => setDrawer(false)} />}
      <header class="row bar">
        <DrawerButton open={openDrawer} />
        <strong class="view-name">{spoken(view)}</strong>
        <SaveMark />
        <Faces href={href('team')} />
        {view === 'article' && <ArticleControls />}
        {view === 'documents' && <DocumentControls route={route} />}
      </header>
      <Boundary key={view}>
        {View ? (
          <main class="view" tabIndex={-1}>
            <div class="stack sheet">
              {!online && NEED_SERVER.includes(view) && (
                <p class="callout">This view needs the server. It fills in once you are back online.</p>
              )}
              <View />
            </div>
          </main>
        ) : view === 'documents' ? (
          <DocumentsView route={route} />
        ) : (
          <ArticlePage state={state} />
        )}
      </Boundary>
    </div>
  );
}
