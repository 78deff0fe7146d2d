import { useEffect, useLayoutEffect, useState } from 'preact/hooks';
import { ArticleControls, useArticleState } from './article/controls.js';
import { Outline } from './article/outline.js';
import { ArticlePage } from './article/page.js';
import { hrefOf, type Route, SERVER } from './entry/route.js';
import icon from './icon.svg';
import { SaveMark } from './save-mark.js';
import { Boundary } from './ui/boundary.js';
import { Icon, IconButton } from './ui/icon.js';
import { lazy } from './ui/lazy.js';
import { useLive, useMe, useOnline } from './ui/live.js';
import { Menu } from './ui/menu.js';
import { ask } from './ui/notices.js';
import { Avatar } from './ui/people.js';
import { applyTheme, THEMES } from './ui/theme.js';
import { spoken } from './ui/words.js';

const VIEWS = {
  search: lazy(async () => (await import('./views/search.js')).Search),
  team: lazy(async () => (await import('./views/team.js')).Team),
  messages: lazy(async () => (await import('./views/messages.js')).Messages),
  activity: lazy(async () => (await import('./views/activity.js')).Activity),
  history: lazy(async () => (await import('./views/history.js')).History),
  workflow: lazy(async () => (await import('./views/workflow.js')).Workflow),
  state: lazy(async () => (await import('./views/state.js')).State),
};
const NAMES = ['article', 'search', 'team', 'messages', 'activity', 'history', 'workflow', 'state'] as const;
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
        <Avatar key={name} name={name} title={[name, task ?? status].filter(Boolean).join(': ')} />
      ))}
      {others.length > MAX_FACES && <span class="count">+{others.length - MAX_FACES}</span>}
    </a>
  );
}

function Unread() {
  const me = useMe();
  useLive((changed) => me.inbox.subscribe(changed));
  const { length } = me.inbox.get({ unread: true });
  return length > 0 ? <span class="badge">{length}</span> : null;
}

export function Shell({ route, signOut }: { route: Route; signOut(): Promise<void> }) {
  const me = useMe();
  const { article, workspace, member } = me;
  useLive((changed) => article.subscribeToOutline(changed));
  const online = useOnline();
  const [drawer, setDrawer] = useState(false);
  const href = (view: string): string => hrefOf({ workspace, member: member.name, view });
  const state = useArticleState(href('article'));
  const hasArticle = article.topic !== undefined || article.sections.length > 0 || article.preamble.get() !== '';
  const view = NAMES.find((name) => name === route.view) ?? (hasArticle ? 'article' : 'state');
  const View = view === 'article' ? undefined : VIEWS[view];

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

  async function leave(): Promise<void> {
    const body = me.hasUnsaved
      ? 'Some of your edits have not reached the server. Signing out deletes them from this device.'
      : 'This removes the workspace from this browser. You will need a link to come back.';
    if (await ask({ title: 'Sign out?', body: <p>{body}</p>, action: 'Sign out' })) await signOut();
  }

  return (
    <div class={`shell ${drawer ? 'drawer-open' : ''}`}>
      <button type="button" class="skip" onClick={() => document.querySelector('main')?.focus()}>
        Skip to content
      </button>
      <aside class="sidebar" aria-label="Workspace">
        <a class="brand" href={SERVER} title="All workspaces">
          <img src={icon} alt="" width={20} height={20} />
          <span>{workspace}</span>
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
              {name === 'messages' && <Unread />}
            </a>
          ))}
        </nav>
        <Outline state={state} showing={view === 'article'} />
        <Menu
          label={`Account of ${member.name}`}
          items={[
            ...THEMES.map((theme) => [`${spoken(theme)} theme`, () => applyTheme(theme)] as const),
            ['Sign out', leave],
          ]}
        >
          <Avatar name={member.name} />
          <span class="clip">{member.name}</span>
          <span class="muted">{member.role}</span>
        </Menu>
      </aside>
      {drawer && <button type="button" class="scrim" aria-label="Close the menu" onClick={() => setDrawer(false)} />}
      <header class="bar">
        <IconButton
          icon="menu"
          label="Menu"
          class="drawer-button"
          onClick={() => {
            setDrawer(true);
            requestAnimationFrame(() => document.querySelector<HTMLElement>('.sidebar [aria-current]')?.focus());
          }}
        />
        <strong class="view-name">{spoken(view)}</strong>
        <SaveMark />
        <Faces href={href('team')} />
        {view === 'article' && <ArticleControls state={state} />}
      </header>
      <Boundary key={view}>
        {View ? (
          <main class="view" tabIndex={-1}>
            <div class="sheet">
              {!online && NEED_SERVER.includes(view) && (
                <p class="callout">This view needs the server. It fills in once you are back online.</p>
              )}
              <View goTo={state.goTo} articleHref={href('article')} />
            </div>
          </main>
        ) : (
          <ArticlePage state={state} />
        )}
      </Boundary>
    </div>
  );
}
