import { canonicalJson, compareText, formatPath } from '../../base/json.js';
import { LEDGER, SHARED } from '../../base/names.js';
import { HANDLE_KINDS, type HandleKind } from '../../base/roots.js';
import { atOnce, mapping, type Work } from '../../base/slices.js';
import type { OwnedRoots } from '../../protocol/owned-roots.js';
import { partitionOfPath, pathOf, within } from '../../protocol/paths.js';
import { handleNames, readingWriters } from '../../state/content.js';
import { scanCounter } from '../../state/counter.js';
import { type Element, scanningList } from '../../state/elements.js';
import { indexOfKey, type Entry as MapEntry, readingEntries } from '../../state/entries.js';
import { parseAhead } from '../../state/register.js';
import type { Source } from '../../state/source.js';
import { Text } from '../../state/text.js';
import { Value } from '../../state/value.js';
import { counterRoot, listRoot, mapRoot, valueRoot } from '../../yjs/roots.js';
import { entryItems } from '../../yjs/types.js';
import type { Block } from './block.js';
import type { Contribution, PromptRequest } from './hooks.js';
import { quoted } from './quotation.js';
import { over, type Series } from './series.js';

/** Who wrote the characters that a text has now. */
export function textAuthors(source: Source, name: string): string[] {
  const clients = new Set(atOnce(readingWriters(source.doc, name)).runs.map(({ client }) => client));
  return [...clients].map((client) => source.authorOf(client));
}

interface Entry {
  readonly name: string;
  readonly key?: string;
  readonly shownAs: string;
  readonly text: string;
  readonly authors: readonly string[];
  /** The place from the end of a list, or from the start of a map. One long list cannot crowd out other names. */
  readonly age?: number;
}

const assignment = (shownAs: string, value: unknown): Pick<Entry, 'shownAs' | 'text'> => ({
  shownAs,
  text: `${shownAs} = ${canonicalJson(value)}`,
});

const ORDER: Record<HandleKind, number> = { text: 0, map: 1, list: 2, value: 3, counter: 4 };
const KINDS_IN_ORDER = HANDLE_KINDS.toSorted((a, b) => ORDER[a] - ORDER[b]);

const textLabel = (name: string): string => `${name}:\n`;

/** The kinds of handle that a prompt shows as one entry. */
const READERS: Record<
  Exclude<HandleKind, 'map' | 'list'>,
  (source: Source, name: string, shownAs: string) => Entry | undefined
> = {
  text(source, name, shownAs) {
    const text = new Text(source, name).get();
    if (!text) return undefined;
    return { name, shownAs, text: textLabel(shownAs) + text, authors: textAuthors(source, name), age: 1 };
  },
  value(source, name) {
    const handle = new Value(source, { name });
    const value = handle.get();
    return value === undefined ? undefined : { name, ...assignment(name, value), authors: [handle.author() ?? ''] };
  },
  counter(source, name) {
    const { total, tallies } = scanCounter(counterRoot(source.doc, name));
    const authors = [...tallies.keys()].map((client) => source.authorOf(Number(client)));
    return total === 0 ? undefined : { name, ...assignment(name, total), authors };
  },
};

function blockOf(partition: string, kind: HandleKind, { name, key, shownAs, text, authors, age }: Entry): Block {
  return {
    part: 'state',
    name: pathOf(partition, shownAs),
    rank: 'state',
    age,
    quotations: [quoted(`${partition} ${kind}`, authors, text)],
    reads: [pathOf(partition, name, key)],
    shows: kind === 'text' ? { address: { partition, name }, start: textLabel(shownAs).length } : undefined,
  };
}

type Named = Pick<Entry, 'name' | 'shownAs'>;
type Entries = Pick<Series, 'from' | 'length' | 'block'>;

function* listEntries(source: Source, name: string): Work<Entries> {
  const { elements } = yield* scanningList(listRoot(source.doc, name));
  const block = ({ value, client }: Element, index: number): Block =>
    blockOf(source.name, 'list', {
      name,
      ...assignment(`${name}[${index}]`, value),
      authors: [source.authorOf(client)],
      age: elements.length - index,
    });
  return { from: 'end', ...over(elements, block) };
}

/** With `keys`, only those and the keys that lie under them. */
function* mapEntries(source: Source, name: string, keys: readonly string[] | undefined): Work<Entries> {
  const all = keys?.length === 0 ? [] : yield* readingEntries(mapRoot(source.doc, name));
  const between = (from: string, to: string): MapEntry[] => all.slice(indexOfKey(all, from), indexOfKey(all, to));
  // A NUL is the first of all characters, and "0" comes directly after "/".
  const named = keys?.flatMap((key) => [...between(key, `${key}\0`), ...between(`${key}/`, `${key}0`)]);
  const block = ({ key, value, client }: MapEntry): Block =>
    blockOf(source.name, 'map', {
      name,
      key,
      ...assignment(formatPath(name, [key]), value),
      authors: [source.authorOf(client)],
      age: indexOfKey(all, key),
    });
  return { from: 'start', ...over(named ? [...new Set(named)].sort((a, b) => compareText(a.key, b.key)) : all, block) };
}

/** The handles of a kind that a prompt shows as one entry each. */
function* singleEntries(source: Source, kind: keyof typeof READERS, names: readonly Named[]): Work<Entries> {
  if (kind === 'value')
    for (const { name } of names) yield* parseAhead(entryItems(valueRoot(source.doc, name)).values());
  const read = yield* mapping(names, ({ name, shownAs }) => READERS[kind](source, name, shownAs));
  const entries = read.filter((entry) => entry !== undefined);
  return { from: 'start', ...over(entries, (entry) => blockOf(source.name, kind, entry)) };
}

/** The present content of every handle in the member's partitions that no feature owns, or of those asked for. */
export function* stateContribution(
  { view, options, wants }: PromptRequest,
  owned: OwnedRoots,
  features: readonly Contribution[],
): Work<Contribution> {
  if (!wants('state')) return {};
  const paths = options.state;
  for (const path of paths ?? []) view.source(partitionOfPath(path));
  const wanted = paths ? within(paths) : () => true;
  const keysUnder = (map: string): string[] | undefined =>
    wanted(map) ? undefined : paths?.flatMap((path) => (path.startsWith(`${map}/`) ? path.slice(map.length + 1) : []));
  const partitions = [SHARED, ...view.partitions().filter((name) => name !== SHARED && name !== LEDGER)];
  const namers = features.flatMap(({ textShownAs }) => textShownAs ?? []);
  const series: Series[] = [];
  function* take(name: string, entries: Work<Entries>): Work {
    series.push({ part: 'state', rank: 'state', name, ...(yield* entries) });
    yield;
  }
  for (const partition of partitions) {
    const source = view.source(partition);
    const path = (name: string): string => pathOf(partition, name);
    for (const kind of KINDS_IN_ORDER) {
      const givenName = (name: string): string | null | undefined =>
        kind === 'text' ? namers.map((shownAs) => shownAs(partition, name)).find((given) => given !== undefined) : name;
      const isState = (name: string): boolean =>
        givenName(name) !== null && !owned.isBuiltIn(partition, { kind, name });
      const names = handleNames(source.doc, kind, isState);
      const choose = (name: string): Named[] => {
        const shownAs = givenName(name) ?? name;
        return wanted(path(name)) || wanted(path(shownAs)) ? [{ name, shownAs }] : [];
      };
      const chosen = (yield* mapping(names, choose)).flat();
      if (kind === 'map')
        for (const name of names) yield* take(path(name), mapEntries(source, name, keysUnder(path(name))));
      else if (kind === 'list') for (const { name } of chosen) yield* take(path(name), listEntries(source, name));
      else yield* take(partition, singleEntries(source, kind, chosen));
    }
  }
  // That a name which was asked for holds nothing is a reading too.
  return { entries: series, reads: paths?.filter((path) => path.includes(':')) };
}
