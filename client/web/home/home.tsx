import { useLayoutEffect } from 'preact/hooks';
import { lazy } from '../ui/fallbacks.js';
import { useMe } from '../ui/live.js';
import { redirect, useRoute } from '../ui/route.js';
import { contentsOf, needsOf, useNeeds } from './needs.js';

const Overview = lazy(async () => (await import('./overview.js')).Overview);

/** The badge is counted in every view, also while the person types, so it is in no hurry. */
const RECOUNT_MS = 2000;
const MOST_COUNTED = 99;

/** How much waits on Home. Messages have a badge of their own. */
export function HomeBadge() {
  const { length } = useNeeds(MOST_COUNTED, RECOUNT_MS).filter(({ group }) => group !== 'Messages');
  return length > 0 ? <span class="badge">{length > MOST_COUNTED ? `${MOST_COUNTED}+` : length}</span> : null;
}

export function Home() {
  const me = useMe();
  const { workspace, member } = me;
  const { hasArticle, hasMore } = contentsOf(me);
  // An invitation names no view. Where the article is all that there is to see, it leads there.
  const isOpening = useRoute().view !== 'home';
  const view = isOpening && hasArticle && !hasMore && needsOf(me, 1).length === 0 ? 'article' : 'home';
  useLayoutEffect(() => void (isOpening && redirect({ workspace, member: member.name, view })), [isOpening]);
  return view === 'home' ? <Overview /> : null;
}
