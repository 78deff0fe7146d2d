import type { ComponentChildren } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Partition, PartitionState, Problem } from '../../index.js';
import { Empty } from '../ui/fallbacks.js';
import { Button, Field, Form } from '../ui/form.js';
import { asText, counted } from '../ui/format.js';
import { Heading } from '../ui/heading.js';
import { canEdit, canWrite, useLive, useMe } from '../ui/live.js';
import { ask } from '../ui/notices.js';
import { Fold, Paged } from '../ui/paged.js';
import { Who } from '../ui/people.js';
import { Revealed } from '../ui/revealed.js';
import { hrefOf, passageOf, type Route, redirect, useRoute } from '../ui/route.js';
import { useAllUnsent } from '../ui/unsent.js';
import { parse, pretty, Stored, ValueRow } from './value-row.js';

const MOST_PROBLEMS = 50;
const PROBLEMS_PAUSE_MS = 1000;

interface Shown {
  readonly partition: Partition;
  readonly writable: boolean;
  /** In lower case. */
  readonly filter: string;
  /** It may name a map and one of its keys, or a list and an index. */
  readonly route: Route;
}

const matching = (names: readonly string[], filter: string): readonly string[] =>
  filter ? names.filter((name) => name.toLowerCase().includes(filter)) : names;
const titled = (name: string, summary: string) => (
  <>
    <code>{name}</code> {summary}
  </>
);
const mapPrefix = ({ name }: Partition, map: string): string => `map/${name}/${JSON.stringify(map)}/`;

/** Keys with conflicts come first, and include those whose deletion won. */
function MapRows({ name, keys, partition, writable, route }: Shown & { name: string; keys: readonly string[] }) {
  const prefix = mapPrefix(partition, name);
  const edited = useAllUnsent().targets(prefix);
  const linked = route.name === name ? route.key : undefined;
  return (
    <Paged items={keys} label={name} pinned={edited} wanted={linked ? keys.indexOf(linked) : -1}>
      {(key) => {
        const handle = partition.map(name).entry(key);
        const text: unknown = key === linked && Reflect.get(Object(handle.get()), 'text');
        return (
          <ValueRow key={key} field={prefix + key} label={key} handle={handle} writable={writable}>
            {typeof text === 'string' && <Revealed text={text} passage={passageOf(route)} />}
          </ValueRow>
        );
      }}
    </Paged>
  );
}

/** Finding them reads the whole partition, so it is done after the view is drawn, and not at every change. */
function Problems({ partition }: { partition: Partition }) {
  const [problems, setProblems] = useState<readonly Problem[]>([]);
  const timer = useRef<ReturnType<typeof setTimeout> | undefined>(undefined);
  useEffect(() => {
    const look = (): void => {
      timer.current ??= setTimeout(() => {
        timer.current = undefined;
        setProblems(partition.problems().slice(0, MOST_PROBLEMS));
      }, PROBLEMS_PAUSE_MS);
    };
    look();
    const stop = partition.subscribe(look);
    return () => {
      stop();
      clearTimeout(timer.current);
    };
  }, []);
  return problems.map(({ path, author, reason }, index) => (
    <p class="callout" key={index}>
      Skipped {path}, written by {author && <Who name={author} />}: {reason}.
    </p>
  ));
}

/** Only the handles on the pages that are shown are read. */
function Contents(shown: Shown) {
  const { partition, writable, filter, route } = shown;
  useLive((changed) => partition.subscribe(changed));
  const unsent = useAllUnsent();
  const valuePrefix = `value/${partition.name}/`;
  const group = (title: string, names: readonly string[], row: (name: string) => ComponentChildren, more = {}) =>
    (names.length > 0 || (title === 'Values' && unsent.targets(valuePrefix).length > 0)) && (
      <section class="stack group" key={title}>
        <h2>{title}</h2>
        <Paged items={names} label={title.toLowerCase()} {...more}>
          {row}
        </Paged>
      </section>
    );
  const folded = (name: string, summary: string, content: () => ComponentChildren, open = false) => (
    <li key={name}>
      <Fold summary={titled(name, summary)} open={open}>
        {content}
      </Fold>
    </li>
  );
  const named = (kind: Parameters<Partition['names']>[0]) => matching(partition.names(kind), filter);

  const maps = new Map(
    partition.names('map').flatMap((name) => {
      const map = partition.map(name);
      const contested = map.conflictedKeys();
      const all = contested.length > 0 ? [...new Set([...contested, ...map.keys()])] : map.keys();
      const isNamed = name.toLowerCase().includes(filter);
      const keys = isNamed ? all : matching(all, filter);
      const isEdited = unsent.targets(mapPrefix(partition, name)).length > 0;
      const open = isEdited || !isNamed || route.name === name;
      return keys.length > 0 || isEdited ? [[name, { keys, open, conflicts: contested.length }] as const] : [];
    }),
  );
  const groups = Object.values({
    values: group(
      'Values',
      named('value').filter((name) => partition.value(name).author() ?? partition.value(name).conflicts()[0]),
      (name) => (
        <ValueRow
          key={name}
          field={valuePrefix + name}
          label={name}
          handle={partition.value(name)}
          writable={writable}
        />
      ),
      { pinned: unsent.targets(valuePrefix) },
    ),
    counters: group('Counters', named('counter'), (name) => (
      <li class="entry" key={name}>
        <code>{name}</code>
        <pre>{partition.counter(name).get()}</pre>
      </li>
    )),
    maps: group(
      'Maps',
      [...maps.keys()],
      (name) => {
        const { keys = [], open, conflicts } = maps.get(name) ?? {};
        const summary = `${counted(keys.length, 'key')}${conflicts ? `, ${counted(conflicts, 'conflict')}` : ''}`;
        return folded(name, summary, () => <MapRows {...shown} name={name} keys={keys} />, open);
      },
      { wanted: [...maps.keys()].indexOf(route.name) },
    ),
    lists: group(
      'Lists',
      named('list'),
      (name) => {
        const items = partition.list(name).get();
        const linked = route.name === name && /^\d+$/.test(route.key) ? Number(route.key) : -1;
        return folded(
          name,
          counted(items.length, 'item'),
          () => (
            <Paged items={items} label={name} wanted={linked}>
              {(item, index) => (
                <li class="entry" key={index}>
                  <code>{index}</code>
                  {index === linked ? (
                    <Revealed text={asText(Reflect.get(Object(item), 'content') ?? item)} passage={passageOf(route)} />
                  ) : (
                    <Stored text={pretty(item)} />
                  )}
                </li>
              )}
            </Paged>
          ),
          route.name === name,
        );
      },
      { wanted: named('list').indexOf(route.name) },
    ),
    texts: group('Texts', named('text'), (name) => {
      const text = partition.text(name).get();
      return folded(
        name,
        counted(text.length, 'character'),
        () => <Stored text={text} />,
        !name.startsWith('article/'),
      );
    }),
  } satisfies Record<keyof PartitionState, unknown>);
  return (
    <>
      <Problems partition={partition} />
      {groups}
      {!groups.some(Boolean) && (
        <Empty title={filter ? 'No name matches' : 'Nothing here yet'}>
          What members write to this partition appears here at once.
        </Empty>
      )}
    </>
  );
}

export function State() {
  const me = useMe();
  useLive((changed) => me.ledger.subscribe(changed));
  const route = useRoute();
  const [filter, setFilter] = useState('');
  const names = [...new Set(['shared', ...me.partitions.filter((name) => name !== 'ledger'), 'ledger'])];
  const partition = me.partition(names.includes(route.partition) ? route.partition : 'shared');
  const writable = canWrite(me, partition);
  const here = { workspace: me.workspace, member: me.member.name };

  async function setValue(field: (name: string) => string): Promise<void> {
    const [handle, value] = [partition.value(field('name')), parse(field('value'))];
    for (let seen = pretty(undefined); seen !== pretty(handle.get()); ) {
      seen = pretty(handle.get());
      if (!(await ask({ title: `Replace “${field('name')}”?`, body: <Stored text={seen} />, action: 'Replace' })))
        throw new Error('Nothing was changed.');
    }
    handle.set(value);
  }
  return (
    <>
      <Heading title="State">
        Every partition that you may read, live.{' '}
        {me.article.sections.length === 0 && canEdit(me) && (
          <a href={hrefOf({ ...here, view: 'article' })}>Start an article</a>
        )}
      </Heading>
      <div class="row wrap spread">
        <div class="tabs">
          {names.map((name) => (
            <Button
              key={name}
              class="quiet"
              aria-pressed={name === partition.name}
              onClick={() => redirect({ ...here, view: 'state', partition: name })}
            >
              {name}
            </Button>
          ))}
        </div>
        <input
          type="search"
          aria-label="Filter by name"
          placeholder="Filter by name or key"
          value={filter}
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
      </div>
      <Contents key={partition.name} {...{ partition, writable, route }} filter={filter.toLowerCase()} />
      {writable && (
        <Form class="row wrap" field={`new-value/${partition.name}`} submit={setValue}>
          <Field name="name" label="Name of a value" hint="Name" required />
          <Field name="value" class="grow" label="Its value" hint="Text or JSON" required />
          <button type="submit">Set value</button>
        </Form>
      )}
    </>
  );
}
