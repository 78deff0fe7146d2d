import type { ComponentProps } from 'preact';
import { useEffect, useLayoutEffect, useRef } from 'preact/hooks';
import type { Replica, Section } from '../../index.js';
import { surroundingsOf } from '../documents/surroundings.js';
import { Legend } from '../text/legend.js';
import type { Surroundings } from '../text/links.js';
import { Panel } from '../text/panel.js';
import { preambleSubject, sectionSubject } from '../text/subject.js';
import { TextView } from '../text/text-view.js';
import { Boundary } from '../ui/fallbacks.js';
import { Button } from '../ui/form.js';
import { counted, spoken } from '../ui/format.js';
import { canEdit, useLive, useMe } from '../ui/live.js';
import { passageOf, useRoute } from '../ui/route.js';
import { type ArticleState, elementOf, importFile } from './controls.js';
import { useFoundPart } from './found.js';
import { InOrder } from './in-order.js';
import { AddSection } from './outline.js';
import { Research } from './research.js';
import { SectionView } from './section.js';
import { Title } from './title.js';

function Preamble(props: Omit<ComponentProps<typeof TextView>, 'subject'>) {
  const subject = preambleSubject(useMe());
  useLive(subject.subscribe);
  // Once shown it stays, so that deleting its last character does not take the editor away.
  const shown = useRef(false);
  shown.current ||= subject.text.get().trim() !== '';
  return shown.current ? <TextView subject={subject} {...props} /> : null;
}

/** The article is read as one file at the top of the shared documents. */
function aroundArticle(me: Replica): Surroundings {
  const texts = [me.article.preamble, ...me.article.sections.map(({ draft }) => draft)];
  return {
    ...surroundingsOf(me, { partition: me.shared, path: '' }),
    definitions: texts.map((text) => text.get()).join('\n\n'),
  };
}

function SectionPanel({ section }: { section: Section }) {
  useLive((changed) => section.subscribe(changed));
  const research = {
    name: 'research',
    count: () => section.snippets.length,
    content: () => <Research section={section} />,
  };
  return <Panel subject={sectionSubject(useMe(), section)} more={[research]} />;
}

export function ArticlePage({ state }: { state: ArticleState }) {
  const me = useMe();
  const { article } = me;
  const { sections } = article;
  const editable = canEdit(me);
  const page = useRef<HTMLElement>(null);
  const keyOf = (section: Section | undefined) => section && sectionSubject(me, section).key;
  const chosen = sections.find((section) => keyOf(section) === state.active);
  const active = chosen ?? sections[0];
  const route = useRoute();
  const passageIn = (section: string) => (route.section === section ? passageOf(route) : undefined);
  const surroundings = state.preview ? aroundArticle(me) : undefined;
  // An imported file's title is a section, which then heads the page by itself.
  const titled = sections[0]?.level === 1 && sections[0].title === article.topic;
  const changed = sections.filter(({ approval }) => approval?.changed).length;
  const setTopic = (topic: string): void => article.setTopic(topic);

  useLayoutEffect(() => {
    const { id, to } = state.target ?? {};
    const element = elementOf(id);
    if (!element) return;
    element.scrollIntoView();
    if (to === 'rename') element.querySelector('textarea')?.select();
    if (to === 'read') element.focus({ preventScroll: true });
    state.arrived();
  }, [state.target]);

  const linked = sections.find(({ id }) => id === route.section);
  useLayoutEffect(() => {
    if (!linked) return;
    if (!passageOf(route)) elementOf(linked.id)?.scrollIntoView();
    state.set({ active: keyOf(linked), ...(route.thread && { thread: route.thread, panel: true, tab: 'comments' }) });
  }, [linked?.id, route.from, route.thread]);

  useFoundPart(route, state);

  function showing(id: string | undefined): boolean {
    const [frame, box] = [page.current, elementOf(id)].map((element) => element?.getBoundingClientRect());
    return !!frame && !!box && box.bottom > frame.top + 80 && box.top < frame.bottom;
  }

  useEffect(() => {
    const discussed = sections.find(
      ({ id, feedback, suggestions }) => feedback.unresolved().length + suggestions.get().length > 0 && showing(id),
    );
    if (!chosen && !linked) state.set({ active: keyOf(discussed ?? sections[0]) });
  }, [sections.length > 0]);

  /** Once the active section has left the screen, the first one on it takes over. */
  function followScroll(): void {
    // The panel stays put while it holds a comment that is half written.
    if (document.querySelector('.panel textarea:is(:focus, :not(:placeholder-shown))')) return;
    if (!showing(active?.id)) state.set({ active: keyOf(sections.find(({ id }) => showing(id)) ?? active) });
  }

  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and a viewer has nothing in it to focus */}
      <main class="view" ref={page} tabIndex={0} onScroll={followScroll}>
        <article class={titled ? 'page titled' : 'page'}>
          <h1 dir="auto" aria-label={article.topic ?? 'Untitled'}>
            <Title of="" value={article.topic ?? ''} label="Topic" editable={editable} save={setTopic} />
          </h1>
          <p class="row wrap muted summary">
            {sections.length > 0 &&
              `${article.status === 'initialized' ? 'Draft' : spoken(article.status)} · ${counted(sections.length, 'section')}`}
            {changed > 0 && ` · ${changed.toLocaleString()} changed since approval`}
          </p>
          {state.authors && <Legend texts={[article.preamble, ...sections.map(({ draft }) => draft)]} />}
          <Preamble passage={passageIn('')} surroundings={surroundings} />
          <InOrder items={sections} keyOf={({ claimName }) => claimName}>
            {(section) => (
              <Boundary>
                <SectionView
                  section={section}
                  state={state}
                  active={section === active}
                  passage={passageIn(section.id)}
                  surroundings={surroundings}
                />
              </Boundary>
            )}
          </InOrder>
          {sections.length === 0 && (
            <div class="empty">
              <strong>No sections yet</strong>
              <p>
                {editable ? 'Add the first one, or start from a Markdown file. ' : ''}What others write appears here as
                they type.
              </p>
              {editable && <Button onClick={() => importFile(me)}>Import Markdown…</Button>}
            </div>
          )}
          {editable && !state.preview && <AddSection state={state} label="New section" />}
        </article>
      </main>
      {state.panel && active && (
        <Boundary key={active.claimName}>
          <SectionPanel section={active} />
        </Boundary>
      )}
    </>
  );
}
