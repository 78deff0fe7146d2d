import { setIfUndefined } from 'lib0/map';
import { offThread, type Work } from '../../shared/base/slices.js';
import type { SearchHit } from '../../shared/protocol/operations/search.js';
import type { Context } from '../dispatch/context.js';
import { placesIn } from './cuts.js';
import type { Searchable } from './passages.js';
import type { PassageSource } from './sources.js';

/** Finding places takes this many times less for each character than what `offThread` is made for. */
const CHEAPER_BY = 4;

/**
 * Adds to results their present path and place. The index holds neither, so that a rename or an edit above a passage
 * leaves it alone. A result whose text has been deleted since the search began is dropped.
 */
export function* placed(
  sources: readonly PassageSource[],
  context: Context,
  hits: readonly SearchHit[],
): Work<SearchHit[]> {
  const items = new Map<string, Searchable[]>();
  const hitsIn = new Map<Searchable, SearchHit[]>();
  for (const hit of hits) {
    const { partition, kind, id } = hit;
    yield* context.workspace.contents.document(partition).load();
    for (const source of sources) {
      const item = source.itemOf(context, hit);
      if (item === undefined) continue;
      const texts = setIfUndefined(items, `${partition} ${item}`, () => source.read(context, partition, item));
      const text = texts.find((one) => one.kind === kind && one.id === id);
      if (text) setIfUndefined(hitsIn, text, (): SearchHit[] => []).push(hit);
    }
    yield;
  }
  const results = new Map<SearchHit, SearchHit>();
  for (const [{ text, format, path, assembled }, found] of hitsIn) {
    const passages = found.map((hit) => hit.text);
    const places = assembled ? [] : yield* offThread(text.length / CHEAPER_BY, placesIn, text, format, passages);
    for (const [at, hit] of found.entries()) results.set(hit, { ...hit, ...(path && { path }), ...places[at] });
    yield;
  }
  return hits.flatMap((hit) => results.get(hit) ?? []);
}
