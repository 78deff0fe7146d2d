import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import type { Json, Partition, Value } from '../../index.js';
import { Empty } from '../ui/empty.js';
import { IconButton } from '../ui/icon.js';
import { canEdit, useLive, useMe } from '../ui/live.js';
import { attempt } from '../ui/notices.js';
import { counted } from '../ui/words.js';
import { Heading, onFields, type ViewProps } from './frame.js';

const pretty = (value: unknown): string => (value === undefined ? 'deleted' : JSON.stringify(value, null, 2));
const PAGE = 200;

/** Plain words count as a string. What starts like JSON must be JSON, so that a slip does not change a value's type. */
function parse(text: string): Json {
  try {
    return JSON.parse(text);
  } catch (cause) {
    if (/^\s*["[{]/.test(text))
      throw new Error('That is not valid JSON. Check its quotes, commas and brackets.', { cause });
    return text;
  }
}

function ValueRow({ label, handle, writable }: { label: string; handle: Value<Json>; writable: boolean }) {
  const [editing, setEditing] = useState<string>();
  const put = (value: Json | undefined): Promise<boolean> =>
    attempt(() => {
      if (value === undefined) handle.delete();
      else handle.set(value);
      setEditing(undefined);
    });
  return (
    <li class="entry">
      <code>{label}</code>
      <div class="stack">
        {editing === undefined ? (
          <pre>{pretty(handle.get())}</pre>
        ) : (
          <form class="stack" onSubmit={onFields(() => attempt(() => put(parse(editing))))}>
            <textarea
              aria-label={`Value of ${label}`}
              class="mono"
              ref={(area) => void (document.activeElement === document.body && area?.focus())}
              value={editing}
              onInput={(event) => setEditing(event.currentTarget.value)}
            />
            <div class="row">
              <button type="submit" class="primary">
                Save
              </button>
              <button type="button" class="quiet" onClick={() => setEditing(undefined)}>
                Cancel
              </button>
              <button type="button" class="quiet push" onClick={() => put(undefined)}>
                Delete
              </button>
            </div>
          </form>
        )}
        {handle.conflicts().map(({ value, author }, index) => (
          <div class="callout" key={index}>
            <div>
              At the same time, {author} wrote
              <pre>{pretty(value)}</pre>
            </div>
            {writable && (
              <button type="button" onClick={() => put(value)}>
                Use this
              </button>
            )}
          </div>
        ))}
      </div>
      <div class="row muted">
        {handle.author()}
        {writable && editing === undefined && (
          <IconButton icon="authors" label={`Edit ${label}`} onClick={() => setEditing(pretty(handle.get()))} />
        )}
      </div>
    </li>
  );
}

/** What is folded away is not drawn. */
function Fold({
  name,
  summary,
  open,
  children,
}: {
  name: string;
  summary: string;
  open?: boolean;
  children(): ComponentChildren;
}) {
  const [shown, show] = useState(open === true);
  return (
    <li>
      <details open={shown} onToggle={(event) => show(event.currentTarget.open)}>
        <summary>
          <code>{name}</code> {summary}
        </summary>
        {shown && children()}
      </details>
    </li>
  );
}

function Contents({ partition, writable, filter }: { partition: Partition; writable: boolean; filter: string }) {
  useLive((changed) => partition.subscribe(changed));
  const { values, counters, lists, maps, texts } = partition.toJSON();
  const group = <T,>(
    title: string,
    all: Readonly<Record<string, T>>,
    row: (name: string, content: T) => ComponentChildren,
  ) => {
    const entries = Object.entries(all).filter(([name]) => name.toLowerCase().includes(filter.toLowerCase()));
    return (
      entries.length > 0 && (
        <>
          <h2>{title}</h2>
          <ul class="rows">{entries.slice(0, PAGE).map(([name, content]) => row(name, content))}</ul>
          {entries.length > PAGE && <p class="muted">{entries.length - PAGE} more. Filter by name to see them.</p>}
        </>
      )
    );
  };
  const groups = [
    group('Values', values, (name) => (
      <ValueRow key={name} label={name} handle={partition.value(name)} writable={writable} />
    )),
    group('Counters', counters, (name, total) => (
      <li class="entry" key={name}>
        <code>{name}</code>
        <pre>{total}</pre>
      </li>
    )),
    group('Maps', maps, (name, entries) => {
      const keys = Object.keys(entries);
      const handle = (key: string): Value<Json> => partition.map(name).entry(key);
      const contested = keys.filter((key) => handle(key).conflicts().length > 0).length;
      return (
        <Fold
          key={name}
          name={name}
          summary={`${counted(keys.length, 'key')}${contested ? `, ${counted(contested, 'conflict')}` : ''}`}
        >
          {() => (
            <ul class="rows">
              {keys.map((key) => (
                <ValueRow key={key} label={key} handle={handle(key)} writable={writable} />
              ))}
            </ul>
          )}
        </Fold>
      );
    }),
    group('Lists', lists, (name, items) => (
      <Fold key={name} name={name} summary={counted(items.length, 'item')}>
        {() => <pre>{pretty(items)}</pre>}
      </Fold>
    )),
    group('Texts', texts, (name, text) => (
      <Fold key={name} name={name} summary={counted(text.length, 'character')} open={!name.startsWith('article/')}>
        {() => <pre>{text}</pre>}
      </Fold>
    )),
  ];
  return (
    <>
      {partition
        .problems()
        .slice(0, PAGE)
        .map(({ path, author, reason }, index) => (
          <p class="callout" key={index}>
            Skipped {path}, written by {author}: {reason}.
          </p>
        ))}
      {groups}
      {!groups.some(Boolean) && (
        <Empty title={filter ? 'No name matches' : 'Nothing here yet'}>
          What members write to this partition appears here at once.
        </Empty>
      )}
    </>
  );
}

export function State({ articleHref }: ViewProps) {
  const me = useMe();
  useLive((changed) => me.ledger.subscribe(changed));
  const [chosen, choose] = useState('shared');
  const [filter, setFilter] = useState('');
  const names = [...new Set(['shared', ...me.partitions.filter((name) => name !== 'ledger'), 'ledger'])];
  const partition = me.partition(names.includes(chosen) ? chosen : 'shared');
  const writable = partition.name === me.private.name || (partition.name !== 'ledger' && canEdit(me));
  return (
    <>
      <Heading title="State">
        Every partition that you may read, live.{' '}
        {me.article.sections.length === 0 && canEdit(me) && <a href={articleHref}>Start an article</a>}
      </Heading>
      <div class="row wrap spread">
        <div class="tabs">
          {names.map((name) => (
            <button key={name} type="button" aria-pressed={name === partition.name} onClick={() => choose(name)}>
              {name}
            </button>
          ))}
        </div>
        <input
          type="search"
          aria-label="Filter by name"
          placeholder="Filter by name"
          value={filter}
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
      </div>
      <Contents key={partition.name} partition={partition} writable={writable} filter={filter} />
      {writable && (
        <form
          class="row wrap"
          onSubmit={onFields((field) => attempt(() => partition.value(field('name')).set(parse(field('value')))))}
        >
          <input name="name" aria-label="Name of a value" placeholder="Name" required autocomplete="off" />
          <input
            name="value"
            class="grow"
            aria-label="Its value"
            placeholder="Text or JSON"
            required
            autocomplete="off"
          />
          <button type="submit">Set value</button>
        </form>
      )}
    </>
  );
}
