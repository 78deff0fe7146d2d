import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Empty } from '../ui/empty.js';
import { useAnswer, useMe } from '../ui/live.js';
import { Byline } from '../ui/people.js';
import { Heading, type ViewProps } from './frame.js';

const KINDS = { draft: 'Draft', snippet: 'Research', note: 'Note' };
const PAUSE_MS = 200;

function Highlighted({ text, query }: { text: string; query: string }) {
  const words = query.match(/[\p{L}\p{N}]{3,}/gu);
  const pieces = words ? text.split(new RegExp(`((?:${words.join('|')})\\p{L}*)`, 'iu')) : [text];
  return <p class="excerpt">{pieces.map((piece, index) => (index % 2 ? <mark key={index}>{piece}</mark> : piece))}</p>;
}

export function Search({ goTo }: ViewProps) {
  const me = useMe();
  const [query, setQuery] = useState('');
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => input.current?.focus(), []);
  const { value: hits, error } = useAnswer(
    async (signal) => (query.trim() ? me.recall(query, { limit: 20, signal }) : undefined),
    [query],
    PAUSE_MS,
  );
  return (
    <>
      <Heading title="Search">Drafts, research and the notes that you may read.</Heading>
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
        {hits?.map(({ text, kind, section, author, partition, source }, index) => (
          <li key={index} class="hit">
            <div class="row">
              <span class="tag">{KINDS[kind]}</span>
              {section && me.article.has(section) ? (
                <button type="button" class="link clip" onClick={() => goTo(section)}>
                  {me.article.section(section).title}
                </button>
              ) : (
                <span class="clip">{partition}</span>
              )}
              <span class="muted clip grow">{source}</span>
              <Byline name={author} />
            </div>
            <Highlighted text={text} query={query} />
          </li>
        ))}
      </ul>
    </>
  );
}
