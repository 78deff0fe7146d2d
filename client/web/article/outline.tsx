import { useState } from 'preact/hooks';
import type { Article } from '../../index.js';
import { Icon } from '../ui/icon.js';
import { canEdit, useMe } from '../ui/live.js';
import { attempt } from '../ui/notices.js';
import { Avatar } from '../ui/people.js';
import type { ArticleState } from './controls.js';
import { StatusIcon } from './status.js';

/** Moves a section one place up or down, if there is one. */
export function shift(article: Article, id: string, step: -1 | 1): void {
  const { sections } = article;
  const neighbour = sections[sections.findIndex((section) => section.id === id) + step]?.id;
  if (neighbour) article.section(id).move(step < 0 ? { before: neighbour } : { after: neighbour });
}

export function AddSection({ state, label }: { state: ArticleState; label: string }) {
  const { article } = useMe();
  const [title, setTitle] = useState('');
  const add = (event: Event): void => {
    event.preventDefault();
    if (!title.trim()) return;
    void attempt(() => {
      state.goTo(article.add(title).id, 'write');
      setTitle('');
    });
  };
  return (
    <form class="add-section" onSubmit={add}>
      <Icon name="plus" />
      <input
        aria-label={label}
        placeholder={label}
        value={title}
        onInput={(event) => setTitle(event.currentTarget.value)}
      />
    </form>
  );
}

export function Outline({ state, showing }: { state: ArticleState; showing: boolean }) {
  const me = useMe();
  const { article } = me;
  const { sections } = article;
  const editable = canEdit(me);
  const [drag, setDrag] = useState<{ id: string; over?: string; side?: 'before' | 'after' }>();
  const top = Math.min(...sections.map(({ level }) => level));

  function onKey(event: KeyboardEvent & { currentTarget: HTMLElement }, id: string): void {
    const { key, altKey, currentTarget } = event;
    if (key === 'F2') state.goTo(id, 'rename');
    if (!altKey || (key !== 'ArrowUp' && key !== 'ArrowDown')) return;
    event.preventDefault();
    void attempt(() => shift(article, id, key === 'ArrowUp' ? -1 : 1));
    // An element that is moved loses the focus.
    requestAnimationFrame(() => currentTarget.focus());
  }

  return (
    <nav class="outline" aria-label="Outline">
      <div class="heading">
        Outline
        {sections.length > 0 && (
          <span title="Complete sections">
            {sections.filter(({ status }) => status === 'complete').length}/{sections.length}
          </span>
        )}
      </div>
      <ol>
        {sections.map(({ id, title, status, holder, level }) => (
          <li
            key={id}
            class={drag?.over === id ? `drop-${drag.side}` : undefined}
            draggable={editable}
            onDragStart={() => setDrag({ id })}
            onDragEnd={() => setDrag(undefined)}
            onDragOver={(event) => {
              if (!drag) return;
              event.preventDefault();
              const { y, height } = event.currentTarget.getBoundingClientRect();
              const side = event.clientY < y + height / 2 ? 'before' : 'after';
              if (drag.over !== id || drag.side !== side) setDrag({ id: drag.id, over: id, side });
            }}
            onDrop={() => drag?.side && attempt(() => article.section(drag.id).move({ [drag.side ?? 'after']: id }))}
          >
            <button
              type="button"
              class={`quiet depth-${Math.min(level - top, 2)}`}
              title={title}
              aria-current={showing && state.active === id ? 'true' : undefined}
              aria-keyshortcuts={editable ? 'Alt+ArrowUp Alt+ArrowDown F2' : undefined}
              onClick={() => state.goTo(id)}
              onDblClick={() => state.goTo(id, 'rename')}
              onKeyDown={(event) => editable && onKey(event, id)}
            >
              <StatusIcon status={status} />
              <span class="clip">{title}</span>
              {holder && <Avatar name={holder.member} title={`Held by ${holder.member}`} />}
            </button>
          </li>
        ))}
      </ol>
      {editable && <AddSection state={state} label="Add a section" />}
    </nav>
  );
}
