import { CoslateError, quote } from '../../base/errors.js';
import type { Work } from '../../base/slices.js';
import { childrenOf } from '../../rich/nodes.js';
import { removal } from '../../rich/writing.js';
import { fragmentOf } from '../../state/content.js';
import { List } from '../../state/list.js';
import { eraseKeys, ValueMap } from '../../state/map.js';
import { writeAtOnce } from '../../state/rich-writes.js';
import type { Source } from '../../state/source.js';
import { Text } from '../../state/text.js';
import { catalogOf } from './catalog.js';
import { type DocumentAddress, departuresFrom, existingId, keepListed, knownId } from './changes.js';
import * as layout from './layout.js';
import { deletedEntries } from './listing.js';
import { checkPath } from './path.js';

// Renaming, deleting and undeleting. Each checks everything before it writes.

const KEPT_DEPARTURES = 8;

interface Move {
  readonly id: string;
  readonly from: string;
}

/** The document at an address, or if `folder` is allowed and the path is one, all that are in it. */
function leaving(source: Source, address: DocumentAddress, folder: boolean): Move[] {
  const catalog = catalogOf(source);
  const inside = folder && address.document === undefined ? [...catalog.paths.inFolder(address.path ?? '')] : [];
  const ids = inside.length > 0 ? inside : [existingId(source, address)];
  return ids.map((id) => ({ id, from: catalog.pathOf(id) ?? '' }));
}

/** Notes that documents leave their paths. One that had lost a path to them keeps its own, rather than take their place. */
function* depart(source: Source, moves: readonly Move[], revision: number): Work {
  const catalog = catalogOf(source);
  const rivals = moves.flatMap(({ id }) => catalog.paths.rivalsOf(id)).map((id) => ({ id, path: catalog.pathOf(id) }));
  for (const { id, path } of rivals) if (path !== undefined) new ValueMap(source, layout.PATHS).set(id, path);
  for (const { id, from } of moves) {
    const departures = [...departuresFrom(source, from), { id, revision }].slice(-KEPT_DEPARTURES);
    new ValueMap(source, layout.DEPARTURES).set(from, departures);
    yield;
  }
}

/** Renames a document or a folder, and gives each document's two paths. `revision` is that of the change. */
export function* renameDocuments(
  source: Source,
  { to, ...address }: DocumentAddress & { readonly to: string },
  revision: number,
): Work<(Move & { to: string })[]> {
  const moves = leaving(source, address, true)
    .map((move) => ({ ...move, to: checkPath(to) + move.from.slice((address.path ?? move.from).length) }))
    .filter((move) => move.to !== move.from);
  const [{ paths }, ids] = [catalogOf(source), new Set(moves.map(({ id }) => id))];
  for (const move of moves) {
    paths.assertFree(move.to, ids, move.id);
    yield;
  }
  yield* depart(source, moves, revision);
  for (const move of moves) {
    new ValueMap(source, layout.PATHS).set(move.id, move.to);
    yield;
  }
  return moves;
}

/** Deletes a document or, with `recursive`, a folder, and gives their ids. `discard` also frees the room that they take. */
export function* deleteDocuments(
  source: Source,
  { recursive, discard, ...address }: DocumentAddress & Partial<Record<'recursive' | 'discard', boolean | undefined>>,
  revision: number,
): Work<string[]> {
  const catalog = catalogOf(source);
  if (!recursive && catalog.paths.inFolder(address.path ?? '').size > 0) {
    const folder = quote(address.path ?? '');
    throw new CoslateError('invalid_input', `${folder} is a folder. To delete all that is in it, give "recursive".`);
  }
  const again = discard && address.document !== undefined && catalog.facts(knownId(source, address))?.deletion;
  const moves = again ? [] : leaving(source, address, true);
  yield* depart(source, moves, revision);
  for (const { id } of moves) {
    new ValueMap(source, layout.DELETED).set(id, { time: source.host.runtime.now(), revision });
    yield;
  }
  const ids = again ? [knownId(source, address)] : moves.map(({ id }) => id);
  for (const id of discard ? ids : []) {
    const [text, names] = [new Text(source, id), layout.annotationNames(id)];
    const fragment = fragmentOf(source.doc, id);
    if (fragment) writeAtOnce(source, id, childrenOf(fragment).map(removal));
    else text.splice(0, text.get().length);
    new List(source, names.comments).clear();
    for (const name of [names.resolved, names.suggestions]) eraseKeys(source, name, new ValueMap(source, name).keys());
    eraseKeys(source, layout.FILES, [id]);
    yield;
  }
  return ids;
}

/** Brings back a deleted document: by path, the last that was deleted there. With `to`, it gets that path. */
export function* undeleteDocument(
  source: Source,
  { to, ...address }: DocumentAddress & { readonly to?: string | undefined },
): Work<{ id: string; path: string }> {
  const { path: named, document } = address;
  const byPath = named !== undefined && document === undefined;
  const last = byPath ? (yield* deletedEntries(source)).findLast(({ path }) => path === named)?.id : undefined;
  const catalog = catalogOf(source);
  const facts = catalog.facts(byPath ? (last ?? '') : knownId(source, address));
  if (!facts?.deletion || (layout.isBinaryId(facts.id) && !facts.file)) {
    const what = quote(named ?? facts?.path ?? '');
    throw new CoslateError('not_found', `There is no deleted document ${what} to bring back. List the deleted ones.`);
  }
  const { id, path: old } = facts;
  const path = to ?? old;
  catalog.paths.assertFree(path, undefined, id);
  if (path !== old) new ValueMap(source, layout.PATHS).set(id, path);
  new ValueMap(source, layout.DELETED).delete(id);
  keepListed(source, id);
  return { id, path };
}
