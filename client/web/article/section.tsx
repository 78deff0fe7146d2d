import type { Section, SectionEvent } from '../../index.js';
import { approve, ChangedSinceApproval } from '../text/approval.js';
import type { Surroundings } from '../text/links.js';
import { sectionSubject } from '../text/subject.js';
import { TextView } from '../text/text-view.js';
import { Button } from '../ui/form.js';
import { counted } from '../ui/format.js';
import { Icon } from '../ui/icon.js';
import { canEdit, useLive, useMe } from '../ui/live.js';
import { Menu } from '../ui/menu.js';
import { ask } from '../ui/notices.js';
import { Avatar, Who } from '../ui/people.js';
import type { ArticleState } from './controls.js';
import { shift } from './outline.js';
import { StatusIcon, statusLabel } from './status.js';
import { Title } from './title.js';

const ACTIONS: Record<SectionEvent, string> = {
  research: 'Start research',
  draft: 'Start drafting',
  submit: 'Submit for review',
  request_changes: 'Request changes',
  approve: 'Approve',
  reopen: 'Reopen',
};

function Actions({ section, state }: { section: Section; state: ArticleState }) {
  const me = useMe();
  const { status, allowed } = section;
  const again = status === 'complete' && allowed.includes('approve');
  const due = status === 'awaiting_feedback' || again;
  const send = (event: SectionEvent) =>
    event === 'approve' ? approve(me, sectionSubject(me, section), state.readings) : section.send(event);
  async function remove(): Promise<void> {
    const body = <p>Its draft, research and comments go with it. An owner can bring it back from History.</p>;
    if (await ask({ title: `Remove “${section.title}”?`, body, action: 'Remove' })) section.remove();
  }
  return (
    <div class={`row actions ${due ? 'due' : ''}`}>
      {allowed.map((event) => (
        <Button
          key={event}
          class={event === 'approve' && due ? 'primary' : undefined}
          online
          onClick={() => send(event)}
        >
          {event === 'approve' && again ? 'Approve again' : ACTIONS[event]}
        </Button>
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

interface SectionProps {
  readonly section: Section;
  readonly state: ArticleState;
  readonly active: boolean;
  readonly passage: { readonly from: number; readonly to: number } | undefined;
  readonly surroundings: Surroundings | undefined;
}

/** It subscribes to its own section alone, so typing elsewhere never draws it again. */
export function SectionView({ section, state, active, passage, surroundings }: SectionProps) {
  const me = useMe();
  useLive((changed) => section.subscribe(changed));
  const { id, title, status, approval, holder, failure } = section;
  const subject = sectionSubject(me, section);
  const editable = canEdit(me) && !state.preview;
  const comments = section.feedback.unresolved().length;
  const suggestions = section.suggestions.get().length;
  const rename = (next: string): void =>
    me.transact(() => {
      if (section.level === 1 && title === me.article.topic) me.article.setTopic(next);
      section.rename(next);
    });
  const activate = (): void => state.set({ active: subject.key });
  return (
    <section
      id={`section-${id}`}
      class={`section level-${section.level} ${active ? 'active' : ''}`}
      aria-label={title}
      tabIndex={-1}
      onFocusIn={activate}
    >
      <h2 dir="auto" aria-label={title}>
        <Title of={id} value={title} label="Section title" editable={editable} save={rename} />
      </h2>
      {!state.preview && (
        <div class="row wrap muted meta">
          <span class="status" title={approval && `Approved by ${me.displayNameOf(approval.by)}`}>
            <StatusIcon status={status} approval={approval} />
            {statusLabel({ status, approval })}
          </span>
          {holder && (
            <span class="holder">
              <Avatar name={holder.member} /> <Who name={holder.member} />
            </span>
          )}
          {comments + suggestions > 0 && (
            <Button class="quiet" onClick={() => state.set({ active: subject.key, panel: true, tab: 'comments' })}>
              <Icon name="comment" />
              {[comments && counted(comments, 'comment'), suggestions && counted(suggestions, 'suggestion')]
                .filter(Boolean)
                .join(', ')}
            </Button>
          )}
          {editable && <Actions section={section} state={state} />}
        </div>
      )}
      {!state.preview && <ChangedSinceApproval subject={subject} />}
      {failure && (
        <div class="callout">
          <span>
            <Who name={failure.member} /> gave up: {failure.message}
          </span>
          {editable && (
            <Button online onClick={() => section.retry()}>
              Retry
            </Button>
          )}
        </div>
      )}
      <TextView
        subject={subject}
        passage={passage}
        surroundings={surroundings}
        focused={state.target?.id === id && state.target.to === 'write'}
      />
    </section>
  );
}
