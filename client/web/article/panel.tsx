import type { Section } from '../../index.js';
import { IconButton } from '../ui/icon.js';
import { lazy } from '../ui/lazy.js';
import { useLive } from '../ui/live.js';
import { spoken } from '../ui/words.js';
import { Comments } from './comments.js';
import type { ArticleState } from './controls.js';
import { Research } from './research.js';

const Versions = lazy(async () => (await import('./versions.js')).Versions);
const TABS = ['comments', 'research', 'versions'] as const;

/** What stands beside the active section. */
export function Panel({ section, state }: { section: Section; state: ArticleState }) {
  useLive((changed) => section.subscribe(changed));
  const counts = {
    comments: section.feedback.unresolved().length + section.suggestions.get().length,
    research: section.snippets.length,
    versions: section.versions.length,
  };
  return (
    <aside class="panel" aria-label="About this section">
      <div class="panel-head">
        <div class="row spread">
          <strong class="clip">{section.title}</strong>
          <IconButton
            icon="close"
            label="Close the panel"
            onClick={() => state.set({ panel: false, selection: undefined })}
          />
        </div>
        <div class="tabs">
          {TABS.map((tab) => (
            <button key={tab} type="button" aria-pressed={state.tab === tab} onClick={() => state.set({ tab })}>
              {spoken(tab)}
              {counts[tab] > 0 && <span class="count">{counts[tab]}</span>}
            </button>
          ))}
        </div>
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and may hold nothing else to focus */}
      <div class="panel-body stack" tabIndex={0}>
        {state.tab === 'comments' && <Comments section={section} state={state} />}
        {state.tab === 'research' && <Research section={section} />}
        {state.tab === 'versions' && <Versions section={section} />}
      </div>
    </aside>
  );
}
