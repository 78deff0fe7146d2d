import { LEDGER, SHARED } from '../protocol/names.js';
import { textRoot } from '../state/characters.js';
import { scanCounter } from '../state/counter.js';
import { entriesOf } from '../state/entries.js';
import { canonicalJson, formatPath } from '../state/json.js';
import { List } from '../state/list.js';
import { type HandleKind, namesOf } from '../state/partition.js';
import type { Source } from '../state/source.js';
import { Text } from '../state/text.js';
import { Value } from '../state/value.js';
import { type Block, quoted } from './block.js';
import { isBuiltIn, partitionOfPath, pathOf, within } from './paths.js';
import type { MemberView } from './view.js';

/** Who wrote the characters that a text has now. */
export function textAuthors(source: Source, name: string): string[] {
  const clients = new Set<number>();
  for (let item = textRoot(source.doc, name)._start; item; item = item.right)
    if (!item.deleted && item.countable) clients.add(item.id.client);
  return [...clients].map((client) => source.authorOf(client));
}

interface Entry {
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

const READERS: Record<HandleKind, (source: Source, name: string) => Entry[]> = {
  text(source, name) {
    const text = new Text(source, name).get();
    return text ? [{ shownAs: name, text: `${name}:\n${text}`, authors: textAuthors(source, name), age: 1 }] : [];
  },
  map: (source, name) =>
    entriesOf(source.doc.getMap(`map:${name}`)).map(({ key, value, client }, age) => ({
      ...assignment(formatPath(name, [key]), value),
      key,
      authors: [source.authorOf(client)],
      age,
    })),
  list: (source, name) =>
    new List(source, name).entries().map(({ value, author }, index, all) => ({
      ...assignment(`${name}[${index}]`, value),
      authors: [author],
      age: all.length - index,
    })),
  value(source, name) {
    const value = new Value(source, { name });
    return value.get() === undefined ? [] : [{ ...assignment(name, value.get()), authors: [value.author() ?? ''] }];
  },
  counter(source, name) {
    const { total, tallies } = scanCounter(source.doc.getMap(`counter:${name}`));
    const authors = [...tallies.keys()].map((client) => source.authorOf(Number(client)));
    return total === 0 ? [] : [{ ...assignment(name, total), authors }];
  },
};

/** The present content of every handle in the member's partitions, or of those that `paths` name. */
export function stateBlocks(view: MemberView, paths: readonly string[] | undefined): Block[] {
  for (const path of paths ?? []) view.source(partitionOfPath(path));
  const wanted = paths ? within(paths) : () => true;
  const partitions = [SHARED, ...view.partitions().filter((name) => name !== SHARED && name !== LEDGER)];
  return partitions.flatMap((partition) => {
    const source = view.source(partition);
    return (['text', 'map', 'list', 'value', 'counter'] as const).flatMap((kind) =>
      namesOf(source.doc, kind)
        .filter((name) => !isBuiltIn(name))
        .flatMap((name) =>
          READERS[kind](source, name)
            .filter(({ key }) => wanted(pathOf(partition, name, key)))
            .map(
              ({ key, shownAs, text, authors, age }): Block => ({
                part: 'state',
                name: pathOf(partition, shownAs),
                rank: 'state',
                age,
                quotations: [quoted(`${partition} ${kind}`, authors, text)],
                reads: [pathOf(partition, name, key)],
              }),
            ),
        ),
    );
  });
}
