import { useEffect, useRef } from 'preact/hooks';
import type { Article } from '../../index.js';
import { Boundary } from '../ui/boundary.js';
import { canEdit, useLive, useMe } from '../ui/live.js';
import { hueOf } from '../ui/people.js';
import { counted, spoken } from '../ui/words.js';
import { type ArticleState, importFile } from './controls.js';
import { Draft } from './draft.js';
import { AddSection } from './outline.js';
import { Panel } from './panel.js';
import { SectionView } from './section.js';
import { Title } from './title.js';

const authorsOf = ({ preamble, sections }: Article): string[] =>
  [
    ...new Set(
      [preamble, ...sections.map(({ draft }) => draft)].flatMap((text) => text.blame().map(({ author }) => author)),
    ),
  ].sort();

/** It is drawn with the page, not at each keystroke, since it reads every draft. */
function Legend() {
  const me = useMe();
  return (
    <p class="row wrap legend">
      {[...new Set([...authorsOf(me.article), ...(canEdit(me) ? [me.member.name] : [])])].map((name) => (
        <span key={name} class={`by ${hueOf(me, name)}`}>
          {name}
        </span>
      ))}
    </p>
  );
}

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
  // An imported file's title is a section, which then heads the page by itself.
  const titled = sections[0]?.level === 1 && sections[0].title === article.topic;
  const elementOf = (id = ''): HTMLElement | null => document.getElementById(`section-${id}`);

  useEffect(() => {
    const element = elementOf(state.target?.id);
    if (!element) return;
    element.scrollIntoView();
    if (state.target?.to === 'rename') element.querySelector('textarea')?.select();
    else
      ((state.target?.to === 'write' && element.querySelector<HTMLElement>('.cm-content')) || element).focus({
        preventScroll: true,
      });
    state.set({ target: undefined });
  }, [state.target]);

  function showing(id: string | undefined): boolean {
    const [frame, box] = [page.current, elementOf(id)].map((element) => element?.getBoundingClientRect());
    return !!frame && !!box && box.bottom > frame.top + 80 && box.top < frame.bottom;
  }

  useEffect(() => {
    const discussed = sections.find(
      ({ id, feedback, suggestions }) => feedback.unresolved().length + suggestions.get().length > 0 && showing(id),
    );
    if (!state.active) state.set({ active: (discussed ?? sections[0])?.id });
  }, [sections.length > 0]);

  /** Once the active section has left the screen, the first one on it takes over. */
  function followScroll(): void {
    // The panel stays put while it holds a comment that is half written.
    if (document.querySelector('.panel textarea:is(:focus, :not(:placeholder-shown))')) return;
    if (!showing(active?.id)) state.set({ active: sections.find(({ id }) => showing(id))?.id ?? active?.id });
  }

  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and a viewer has nothing in it to focus */}
      <main class="view" ref={page} tabIndex={0} onScroll={followScroll}>
        <article class={titled ? 'page titled' : 'page'}>
          <h1 aria-label={article.topic ?? 'Untitled'}>
            <Title
              of=""
              value={article.topic ?? ''}
              label="Topic"
              editable={editable}
              save={(topic) => article.setTopic(topic)}
            />
          </h1>
          <p class="row wrap muted summary">
            {sections.length > 0 &&
              `${article.status === 'initialized' ? 'Draft' : spoken(article.status)} · ${counted(sections.length, 'section')}`}
          </p>
          {state.authors && <Legend />}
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
