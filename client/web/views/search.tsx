import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Replica, SearchHit } from '../../index.js';
import { Empty } from '../ui/fallbacks.js';
import { spoken } from '../ui/format.js';
import { wordsOf } from '../ui/found-words.js';
import { Heading } from '../ui/heading.js';
import { useAnswer, useMe, useOnline } from '../ui/live.js';
import { Byline } from '../ui/people.js';
import { currentRoute, hrefOf, type Route, redirect } from '../ui/route.js';

const PAUSE_MS = 200;
const RESULTS = 30;
const LEAD_CHARACTERS = 120;
const KINDS: Partial<Record<SearchHit['kind'], string>> = {
  snippet: 'Research',
  title: 'Section',
  turn: 'Conversation',
};

/** A passage from shortly before the first of the query's words, since only its first lines are shown. */
function Highlighted({ text, query }: { text: string; query: string }) {
  const words = wordsOf(query);
  const [lead = '', ...rest] = words ? text.split(words) : [text];
  const kept = lead.slice(-LEAD_CHARACTERS).split('\n').slice(-2).join('\n');
  return (
    <p class="excerpt" dir="auto">
      {rest.length === 0 || kept === lead ? lead : `…${kept.replace(/^\S*\s/, '').toWellFormed()}`}
      {rest.map((piece, index) => (index % 2 ? piece : <mark key={index}>{piece}</mark>))}
    </p>
  );
}

interface Target {
  readonly title: string;
  readonly route: Partial<Route>;
  /** The text that holds the passage, as it is now. */
  readonly whole?: string | undefined;
}

function targetOf(me: Replica, hit: SearchHit): Target {
  const { kind, id, partition, path, thread, position, section: sectionId = '' } = hit;
  const { article } = me;
  const section = article.has(sectionId) ? article.section(sectionId) : undefined;
  const inArticle = { title: section?.title ?? 'The article', route: { view: 'article', section: sectionId } };
  const holder = me.partitions.includes(partition) ? me.partition(partition) : undefined;
  if (kind === 'document') {
    const entry = holder?.documents.entry(path ?? '');
    const now = entry?.id === id ? entry : holder?.documents.entries().find((other) => other.id === id);
    const route = { view: 'documents', partition, path: now?.path ?? path ?? '' };
    return { title: route.path, route, whole: now?.binary === false ? holder?.text(id).get() : undefined };
  }
  if (kind === 'draft') return { ...inArticle, whole: section?.draft.get() };
  if (kind === 'preamble') return { ...inArticle, whole: article.preamble.get() };
  if (kind === 'title' || kind === 'topic') return { ...inArticle, route: { ...inArticle.route, name: kind } };
  if (kind === 'snippet') return { ...inArticle, route: { ...inArticle.route, name: kind, key: id } };
  if (kind === 'task')
    return { title: me.tasks.has(id) ? me.tasks.get(id).toJSON().title : id, route: { view: 'board', task: id } };
  const inState = { view: 'state', partition };
  if (kind === 'turn')
    return { title: thread ?? '', route: { ...inState, name: `context/conversation/${thread}`, key: `${position}` } };
  kind satisfies 'note';
  return { title: partition, route: { ...inState, name: 'memory/notes', key: id } };
}

/** The server gave the passage's place as of its search, and the text may have changed since. */
function addressOf(me: Replica, hit: SearchHit, query: string): string {
  const { route, whole } = targetOf(me, hit);
  const { start, text } = hit;
  const moved = whole === undefined || whole.startsWith(text, start) ? -1 : whole.indexOf(text);
  const from = moved < 0 ? start : moved;
  const passage = from !== undefined && !['title', 'topic'].includes(hit.kind);
  return hrefOf({
    workspace: me.workspace,
    member: me.member.name,
    ...route,
    ...(hit.kind === 'task' && { query }),
    ...(passage && { from: `${from}`, to: `${from + text.length}` }),
  });
}

function Hit({ hit, query }: { hit: SearchHit; query: string }) {
  const me = useMe();
  const { kind, text, heading, source, partition, author } = hit;
  const isElsewhere = kind === 'document' && partition !== 'shared';
  return (
    <li class="hit">
      <div class="row">
        <span class="tag">{KINDS[kind] ?? spoken(kind)}</span>
        <a
          class="link clip"
          href={addressOf(me, hit, query)}
          onClick={({ currentTarget }) => currentTarget.setAttribute('href', addressOf(me, hit, query))}
        >
          {targetOf(me, hit).title}
        </a>
        <span class="muted clip grow">{[isElsewhere && partition, heading, source].filter(Boolean).join(' · ')}</span>
        <Byline name={author} />
      </div>
      <Highlighted text={text} query={query} />
    </li>
  );
}

/** The query is kept in the address, so that going back, a reload and a copied link all show it again. */
export function Search() {
  const me = useMe();
  const online = useOnline();
  const [query, setQuery] = useState(currentRoute().query);
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => input.current?.focus(), []);
  const { value: hits, error } = useAnswer(
    async (signal) => {
      const route = currentRoute();
      if (route.view === 'search' && route.query !== query) redirect({ ...route, query });
      return query.trim() ? me.search(query, { limit: RESULTS, signal }) : undefined;
    },
    [query, online],
    PAUSE_MS,
  );
  return (
    <>
      <Heading title="Search">Documents, the article, tasks, research, notes and your conversations.</Heading>
      <input
        ref={input}
        type="search"
        class="large"
        aria-label="Search"
        placeholder="What are you looking for?"
        value={query}
        onInput={(event) => setQuery(event.currentTarget.value)}
      />
      {(error ?? hits?.warning) && <p class="callout">{error ?? hits?.warning}</p>}
      {hits?.length === 0 && <Empty title="Nothing found">Try other words, or fewer.</Empty>}
      <ul class="rows">
        {hits?.map((hit) => (
          <Hit key={[hit.partition, hit.kind, hit.id, hit.start].join()} hit={hit} query={query} />
        ))}
      </ul>
    </>
  );
}
