import type { ComponentChildren } from 'preact';
import { lazy } from '../ui/fallbacks.js';
import { Button } from '../ui/form.js';
import { spoken } from '../ui/format.js';
import { IconButton } from '../ui/icon.js';
import { useLive } from '../ui/live.js';
import { Comments } from './comments.js';
import { useReview } from './review.js';
import type { Subject } from './subject.js';

const Versions = lazy(async () => (await import('./versions.js')).Versions);

interface Tab {
  readonly name: string;
  count(): number;
  content(): ComponentChildren;
}

/** What stands beside a text: its comments and suggestions, its versions, and any `more` tabs. */
export function Panel({ subject, more = [] }: { subject: Subject; more?: readonly Tab[] }) {
  const { tab, set } = useReview();
  useLive((changed) => subject.subscribe(changed), [subject.key]);
  const { comments, suggestions, record } = subject;
  const tabs: Tab[] = [
    {
      name: 'comments',
      count: () => (comments?.unresolved().length ?? 0) + (suggestions?.get().length ?? 0),
      content: () => <Comments key={subject.key} subject={subject} />,
    },
    ...more,
    {
      name: 'versions',
      count: () => record?.versions.length ?? 0,
      content: () => record && <Versions key={subject.key} subject={subject} record={record} />,
    },
  ];
  const shown = tabs.find(({ name }) => name === tab) ?? tabs[0];
  return (
    <aside class={`panel ${subject.format}-panel`} aria-label={`About this ${subject.noun}`}>
      <div class="panel-head">
        <div class="row spread">
          <strong class="clip">{subject.title}</strong>
          <IconButton icon="close" label="Close the panel" onClick={() => set({ panel: false, begun: undefined })} />
        </div>
        <div class="tabs">
          {tabs.map(({ name, count }) => {
            const number = count();
            return (
              <Button key={name} class="quiet" aria-pressed={shown?.name === name} onClick={() => set({ tab: name })}>
                {spoken(name)}
                {number > 0 && <span class="count">{number}</span>}
              </Button>
            );
          })}
        </div>
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and may hold nothing else to focus */}
      <div class="panel-body stack" tabIndex={0}>
        {shown?.content()}
      </div>
    </aside>
  );
}
