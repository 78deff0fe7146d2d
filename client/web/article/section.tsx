import { useState } from 'preact/hooks';
import type { Section, SectionEvent } from '../../index.js';
import { Icon } from '../ui/icon.js';
import { canEdit, useLive, useMe } from '../ui/live.js';
import { Menu } from '../ui/menu.js';
import { ask, attempt } from '../ui/notices.js';
import { Avatar } from '../ui/people.js';
import { counted, spoken } from '../ui/words.js';
import type { ArticleState } from './controls.js';
import { Draft } from './draft.js';
import { shift } from './outline.js';
import { StatusIcon } from './status.js';
import { Title } from './title.js';

const ACTIONS: Record<SectionEvent, string> = {
  research: 'Start research',
  draft: 'Start drafting',
  submit: 'Submit for review',
  request_changes: 'Request changes',
  approve: 'Approve',
  reopen: 'Reopen',
};

function Actions({ section }: { section: Section }) {
  const me = useMe();
  const [busy, setBusy] = useState(false);
  async function send(event: SectionEvent): Promise<void> {
    if (busy) return;
    setBusy(true);
    await attempt(() => (event === 'approve' ? section.approve(section.draft.get()) : section.send(event)));
    setBusy(false);
  }
  async function remove(): Promise<void> {
    const body = <p>Its draft, research and comments go with it. An owner can bring it back from History.</p>;
    if (await ask({ title: `Remove “${section.title}”?`, body, action: 'Remove' })) section.remove();
  }
  return (
    <div class={`row actions ${section.status === 'awaiting_feedback' ? 'due' : ''}`}>
      {section.allowed.map((event) => (
        <button
          key={event}
          type="button"
          class={event === 'approve' && section.status === 'awaiting_feedback' ? 'primary' : undefined}
          disabled={me.status !== 'connected'}
          onClick={() => send(event)}
        >
          {ACTIONS[event]}
        </button>
      ))}
      <Menu
        label={`Actions for ${section.title}`}
        items={[
          ['Move up', () => shift(me.article, section.id, -1)],
          ['Move down', () => shift(me.article, section.id, 1)],
          section.level > 2 && ['Make a larger heading', () => section.setLevel(section.level - 1)],
          section.level < 6 && ['Make a smaller heading', () => section.setLevel(section.level + 1)],
          ['Remove…', remove],
        ]}
      />
    </div>
  );
}

/** It subscribes to its own section alone, so typing elsewhere never draws it again. */
export function SectionView({ section, state, active }: { section: Section; state: ArticleState; active: boolean }) {
  const me = useMe();
  useLive((changed) => section.subscribe(changed));
  const { id, title, status, holder, failure } = section;
  const editable = canEdit(me) && !state.preview;
  const comments = section.feedback.unresolved().length;
  const suggestions = section.suggestions.get().length;
  const rename = (next: string): void =>
    me.transact(() => {
      if (section.level === 1 && title === me.article.topic) me.article.setTopic(next);
      section.rename(next);
    });
  const activate = (): void => state.set({ active: id });
  return (
    <section
      id={`section-${id}`}
      class={`section level-${section.level} ${active ? 'active' : ''}`}
      aria-label={title}
      tabIndex={-1}
      onFocusIn={activate}
    >
      <h2 aria-label={title}>
        <Title of={id} value={title} label="Section title" editable={editable} save={rename} />
      </h2>
      {!state.preview && (
        <div class="row wrap meta">
          <span class="status">
            <StatusIcon status={status} />
            {spoken(status)}
          </span>
          {holder && (
            <span class="holder">
              <Avatar name={holder.member} /> {holder.member}
            </span>
          )}
          {comments + suggestions > 0 && (
            <button type="button" class="quiet" onClick={() => state.set({ active: id, panel: true, tab: 'comments' })}>
              <Icon name="comment" />
              {[comments && counted(comments, 'comment'), suggestions && counted(suggestions, 'suggestion')]
                .filter(Boolean)
                .join(', ')}
            </button>
          )}
          {editable && <Actions section={section} />}
        </div>
      )}
      {failure && (
        <div class="callout">
          <span>
            {failure.member} gave up: {failure.message}
          </span>
          {editable && (
            <button type="button" onClick={() => attempt(() => section.retry())}>
              Retry
            </button>
          )}
        </div>
      )}
      <Draft text={section.draft} label={`Draft of ${title}`} section={section} state={state} />
    </section>
  );
}
