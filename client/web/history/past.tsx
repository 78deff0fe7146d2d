import type { ComponentChild } from 'preact';
import { useState } from 'preact/hooks';
import type { Difference, DocumentEntry, Partition, PastView } from '../../index.js';
import { markdownOf } from '../article/source.js';
import { Markdown } from '../text/markdown.js';
import { WordDiff } from '../text/word-diff.js';
import { Empty } from '../ui/fallbacks.js';
import { Button } from '../ui/form.js';
import { asText, spoken } from '../ui/format.js';
import { useAnswer, useMe } from '../ui/live.js';
import { Fold } from '../ui/paged.js';
import { field } from './actions.js';
import { Parts } from './changes.js';
import { keyOf, sectionPartOf, type Target, targetOf, taskTarget } from './targets.js';

const PAGE = 50;
const MOST_CHARACTERS = 20_000;

/** What the article, documents and members' own contexts keep, which is not plain state. */
const isBuiltIn = (partition: string, name: string): boolean =>
  /^(@documents\/|context\/|once$)/.test(name) ||
  (partition === 'shared' && /^article\/(topic|imported)$/.test(name)) ||
  sectionPartOf({ partition, name, kind: '' }) !== undefined;

const textOf = (partition: Partition, entry: DocumentEntry | undefined): string =>
  !entry || entry.binary ? '' : partition.documents.byId(entry.id).get();

function usePage(): readonly [most: number, more: (count: number) => ComponentChild] {
  const [most, setMost] = useState(PAGE);
  return [most, (count) => count > most && <Button onClick={() => setMost(most + PAGE)}>Show more</Button>];
}

function PastDocument({ partition, entry }: { partition: Partition; entry: DocumentEntry }) {
  if (entry.binary) return <p class="muted">A file of {entry.bytes.toLocaleString()} bytes.</p>;
  const text = textOf(partition, entry);
  return /\.md$/i.test(entry.path) ? <Markdown text={text} /> : <pre>{text}</pre>;
}

/** A partition's article, documents and plain state, as they were. */
export function AsItWas({ past, name }: { past: PastView; name: string }) {
  const [most, more] = usePage();
  const partition = past.partition(name);
  const article = name === 'shared' ? markdownOf(past.article) : '';
  const documents = partition.documents.entries();
  const { texts: _, ...kinds } = partition.toJSON();
  const state = Object.values(kinds).flatMap((handles) =>
    Object.entries(handles ?? {}).filter(([one]) => !isBuiltIn(name, one)),
  );
  if (!article && documents.length + state.length === 0) return <Empty title="Nothing was written yet" />;
  return (
    <>
      {article && <Markdown text={article} />}
      {documents.length > 0 && <h2>Documents</h2>}
      {documents.slice(0, most).map((entry) => (
        <Fold key={entry.id} summary={<code>{entry.path}</code>}>
          {() => <PastDocument partition={partition} entry={entry} />}
        </Fold>
      ))}
      {state.length > 0 && <h2>State</h2>}
      {state.slice(0, most).map(([one, content], nth) => (
        <div key={nth}>
          <strong>{one}</strong>
          <pre>{asText(content).slice(0, MOST_CHARACTERS)}</pre>
        </div>
      ))}
      {more(Math.max(documents.length, state.length))}
    </>
  );
}

/** Differences in the ledger that a person cares about, as changes to a named field. */
function inLedger(difference: Difference): { target: Target; change: Difference } | undefined {
  const { name } = difference;
  const as = (key: string, before: string, after: string): Difference => ({
    ...{ partition: 'ledger', kind: 'map', name: '', key },
    ...{ ...(before && { before }), ...(after && { after }) },
  });
  if (difference.kind === 'list') {
    const [, key] = /^(?:@documents\/)?approvals\/(.*)$/s.exec(name) ?? [];
    if (key === undefined) return undefined;
    const version = (side: 'before' | 'after'): string => field(difference.edits.at(-1)?.[side].at(-1), 'version');
    const target = targetOf(
      difference.path ? difference : { partition: 'shared', kind: 'text', name: `article/${key}/draft` },
    );
    return { target, change: as('approved version', version('before'), version('after')) };
  }
  if (difference.kind !== 'map') return undefined;
  const { key = '', before, after } = difference;
  if (name === 'tasks' && before === undefined)
    return { target: taskTarget(key, field(after, 'title')), change: as('task', '', 'added') };
  if (name === 'taskProgress' && after !== undefined) {
    const [was, is] = [field(before, 'stage') || 'ready', field(after, 'stage')];
    return was === is ? undefined : { target: taskTarget(key), change: as('status', was, is) };
  }
  if (name !== 'machines') return undefined;
  const [kind, machine = 'the article'] = key.split(/\/(.*)/s);
  const state = (json: typeof before): string => spoken(asText(json ?? ''));
  const target: Target = { kind: kind === 'section' ? 'section' : 'other', id: machine, label: machine };
  return state(before) === state(after) ? undefined : { target, change: as('status', state(before), state(after)) };
}

/** All but the texts, which are compared on this side. */
function otherChanges(differences: readonly Difference[]): { target: Target; changes: Difference[] }[] {
  const parts = new Map<string, { target: Target; changes: Difference[] }>();
  for (const difference of differences) {
    const { partition, kind, name } = difference;
    const isPlain = kind !== 'text' && kind !== 'purge' && !isBuiltIn(partition, name);
    const found =
      partition === 'ledger' ? inLedger(difference) : isPlain && { target: targetOf(difference), change: difference };
    if (!found) continue;
    const key = keyOf(found.target);
    parts.get(key)?.changes.push(found.change) ?? parts.set(key, { target: found.target, changes: [found.change] });
  }
  return [...parts.values()];
}

/** How a partition now differs from the past. */
export function ChangesSince({ past, name }: { past: PastView; name: string }) {
  const me = useMe();
  const [most, more] = usePage();
  const [then, now] = [past.partition(name), me.partition(name)];
  const [upTo, setUpTo] = useState(me.revision);
  const refresh = me.revision > Math.max(upTo, past.revision) && (
    <Button online onClick={() => setUpTo(me.revision)}>
      Include the latest changes to state and tasks
    </Button>
  );
  const { value: others, error } = useAnswer(
    async (signal) => {
      const partitions = name === 'shared' ? [name, 'ledger'] : [name];
      const all = await Promise.all(
        partitions.map((partition) => me.diff(past.revision, Math.max(upTo, past.revision), { partition, signal })),
      );
      return otherChanges(all.flat());
    },
    [past, upTo],
  );
  const [before, after] = name === 'shared' ? [markdownOf(past.article), markdownOf(me.article)] : ['', ''];
  const [old, present] = [then, now].map(({ documents }) => new Map(documents.entries().map((one) => [one.id, one])));
  const documents = [...new Set([...(old?.keys() ?? []), ...(present?.keys() ?? [])])]
    .map((id) => ({ id, was: old?.get(id), is: present?.get(id) }))
    .filter(({ was, is }) => was?.path !== is?.path || was?.hash !== is?.hash || textOf(then, was) !== textOf(now, is));
  if (before === after && documents.length === 0 && others?.length === 0 && !refresh)
    return <Empty title="No content or status has changed since" />;
  return (
    <>
      {before !== after && <WordDiff before={before} after={after} />}
      {documents.slice(0, most).map(({ id, was, is }) => (
        <div key={id}>
          <h2>
            {(is ?? was)?.path}{' '}
            <span class="tag">
              {!was ? 'created' : !is ? 'deleted' : was.path === is.path ? 'changed' : `renamed from ${was.path}`}
            </span>
          </h2>
          {textOf(then, was) !== textOf(now, is) && <WordDiff before={textOf(then, was)} after={textOf(now, is)} />}
        </div>
      ))}
      {more(documents.length)}
      {error && <p class="callout">{error}</p>}
      {refresh}
      {others && others.length > 0 && (
        <>
          <h2>State, statuses and tasks</h2>
          <Parts parts={others} few={PAGE} />
        </>
      )}
    </>
  );
}
