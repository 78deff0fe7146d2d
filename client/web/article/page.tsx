import { useEffect, useRef } from 'preact/hooks';
import { Boundary } from '../ui/boundary.js';
import { canEdit, useLive, useMe } from '../ui/live.js';
import { hueOf, membersOf } from '../ui/people.js';
import { counted, spoken } from '../ui/words.js';
import { type ArticleState, importFile } from './controls.js';
import { Draft } from './draft.js';
import { AddSection } from './outline.js';
import { Panel } from './panel.js';
import { SectionView } from './section.js';
import { Title } from './title.js';

function Preamble({ state }: { state: ArticleState }) {
  const { preamble } = useMe().article;
  useLive((changed) => preamble.subscribe(changed));
  // Once shown it stays, so that deleting its last character does not take the editor away.
  const shown = useRef(false);
  shown.current ||= preamble.get().trim() !== '';
  return shown.current ? <Draft text={preamble} label="Preamble" state={state} /> : null;
}

export function ArticlePage({ state }: { state: ArticleState }) {
  const me = useMe();
  const { article } = me;
  const { sections } = article;
  const editable = canEdit(me);
  const page = useRef<HTMLElement>(null);
  const active = sections.find(({ id }) => id === state.active) ?? sections[0];
  const elementOf = (id = ''): HTMLElement | null => document.getElementById(`section-${id}`);

  useEffect(() => {
    const element = elementOf(state.target?.id);
    if (!element) return;
    element.scrollIntoView();
    if (state.target?.rename) element.querySelector('textarea')?.select();
    else element.focus({ preventScroll: true });
    state.set({ target: undefined });
  }, [state.target]);

  /** Once the active section has left the screen, the first one on it takes over. */
  function followScroll(): void {
    const frame = page.current?.getBoundingClientRect();
    if (!frame || state.selection) return;
    const showing = (id: string | undefined): boolean => {
      const box = elementOf(id)?.getBoundingClientRect();
      return box !== undefined && box.bottom > frame.top + 80 && box.top < frame.bottom;
    };
    if (!showing(active?.id)) state.set({ active: sections.find(({ id }) => showing(id))?.id ?? active?.id });
  }

  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and a viewer has nothing in it to focus */}
      <main class="view" ref={page} tabIndex={0} onScroll={followScroll}>
        <article class="page">
          <h1 aria-label={article.topic ?? 'Untitled'}>
            <Title
              value={article.topic ?? ''}
              label="Topic"
              editable={editable}
              save={(topic) => article.setTopic(topic)}
            />
          </h1>
          <p class="row wrap muted summary">
            {sections.length > 0 &&
              `${article.status === 'initialized' ? 'Draft' : spoken(article.status)} · ${counted(sections.length, 'section')}`}
            {state.authors &&
              membersOf(me).map(({ name }) => (
                <span key={name} class={`by ${hueOf(me, name)}`}>
                  {name}
                </span>
              ))}
          </p>
          <Preamble state={state} />
          {sections.map((section) => (
            <Boundary key={section.claimName}>
              <SectionView section={section} state={state} active={section === active} />
            </Boundary>
          ))}
          {sections.length === 0 && (
            <div class="empty">
              <strong>No sections yet</strong>
              <p>
                {editable ? 'Add the first one, or start from a Markdown file. ' : ''}What others write appears here as
                they type.
              </p>
              {editable && (
                <button type="button" onClick={() => importFile(me)}>
                  Import Markdown…
                </button>
              )}
            </div>
          )}
          {editable && !state.preview && <AddSection state={state} label="New section" />}
        </article>
      </main>
      {state.panel && active && (
        <Boundary key={active.claimName}>
          <Panel section={active} state={state} />
        </Boundary>
      )}
    </>
  );
}
