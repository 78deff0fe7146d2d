import type * as Y from 'yjs';
import { pastSource } from '../../shared/history/view.js';
import { LEDGER, SHARED } from '../../shared/protocol/names.js';
import { readText, textRoot } from '../../shared/state/characters.js';
import { diffText } from '../../shared/state/diff.js';
import { namesOf } from '../../shared/state/partition.js';
import { UNKNOWN_AUTHOR } from '../../shared/state/source.js';
import { locate } from '../../shared/workflow/article/feedback.js';
import { contentName, versionsName } from '../../shared/workflow/article/layout.js';
import type { StoredVersion } from '../../shared/workflow/article/section.js';
import type { Context } from '../operations/context.js';
import { purges } from '../workspace/purges.js';
import { anchorIn, withAnchor } from './comments.js';
import { withPen } from './pen.js';
import { assertInCharge } from './permission.js';
import { type RewindOptions, rewind } from './rewind.js';

const GAP = '[…]';

/** An earlier text, with a gap for each passage that the present one no longer has. */
function redact(earlier: string, present: string): string {
  let kept = '';
  let done = 0;
  for (const { index, remove } of diffText(earlier, present)) {
    kept += earlier.slice(done, index);
    const removed = earlier.slice(index, index + remove);
    kept += removed.replace(/\S(.*\S)?/s, GAP);
    done = index + remove;
  }
  return kept + earlier.slice(done);
}

/** Begins a new generation of a partition, and writes into it what the old one shows. */
function rebuild(context: Context, partition: string, adapt?: RewindOptions['adapt']): void {
  const { directory, workspace, caller } = context;
  const { contents, environment } = workspace;
  const names = new Map(directory.authors(partition).entries());
  const authorOf = (client: number): string => names.get(`${client}`)?.member ?? UNKNOWN_AUTHOR;
  const model = pastSource(partition, contents.document(partition).doc, authorOf, environment);
  contents.beginPartition(partition, directory.partitions.get(partition)?.roster);

  purges(directory).set(partition, { generation: contents.nextRevision, by: caller.name });
  withPen(context, partition, (pen) => {
    rewind(pen, model, { counterAuthor: caller.name, adapt });
    // Looking at a root makes it, and the names of emptied roots are among what must go.
    const { share } = pen.transaction.doc;
    for (const [root, type] of share) if (!type._start && type._map.size === 0) share.delete(root);
  });
}

/** Gives the partitions that began anew. */
export function purge(context: Context, partition: string): string[] {
  assertInCharge(context, partition, 'purge');
  if (partition !== SHARED) {
    rebuild(context, partition);
    return [partition];
  }

  // A comment's quotation and a submitted version are copies of the draft as it once was.
  const shared = (): Y.Doc => context.privileged(SHARED).doc;
  const draftOf = (name: string): string =>
    shared().share.has(`text:${name}`) ? readText(textRoot(shared(), name)) : '';
  rebuild(context, SHARED, (list, item) => {
    const found = anchorIn(list, item);
    if (!found) return item;
    const passage = locate(textRoot(shared(), found.draft), found.anchor);
    const quote = redact(found.anchor.quote, passage ? draftOf(found.draft).slice(passage.from, passage.to) : '');
    return withAnchor(item, { ...found.anchor, quote });
  });
  const prefix = versionsName('');
  const { doc: ledger } = context.ledger;
  const hasHeldVersions = (list: string): boolean => list.startsWith(prefix) && !!ledger.get(`list:${list}`)._start;
  if (!namesOf(ledger, 'list').some(hasHeldVersions)) return [SHARED];
  rebuild(context, LEDGER, (list, item) => {
    if (!list.startsWith(prefix)) return item;
    // Only the server writes the ledger.
    const version = item as StoredVersion;
    return { ...version, text: redact(version.text, draftOf(contentName(list.slice(prefix.length), 'draft'))) };
  });
  return [SHARED, LEDGER];
}
