import { CoslateError } from '../shared/base/errors.js';
import { atOnce } from '../shared/base/slices.js';
import { catalogOf } from '../shared/features/documents/catalog.js';
import { createDocument, type DocumentAddress, existingId } from '../shared/features/documents/changes.js';
import { Partition } from '../shared/features/partition.js';
import type { Call, Parsed } from '../shared/protocol/operations/table.js';
import { type Replacement, replaceText, swapValue } from '../shared/state/decided-writes.js';
import { appendEvent } from '../shared/state/event-log.js';
import type { Rewrite } from '../shared/state/rewrite.js';
import { EMPTY_UPDATE } from '../shared/yjs/updates.js';
import { Mirror } from './replica/mirror.js';
import type { Session } from './replica/session.js';

const TEMP = 'temp';

/** Like the merge, it is otherwise the server's code, so a replica loads it only when it is needed. */
const moves = () => import('../shared/features/documents/moves.js');

/** Puts the name of a document's text in the place of its path or id. A rewrite creates the document. */
function withName(mirror: Mirror, operation: string, input: DocumentAddress): object {
  const { path, document } = input;
  if (path === undefined && document === undefined) return input;
  const isNew = path !== undefined && operation === 'text.rewrite' && catalogOf(mirror).idAt(path) === undefined;
  return { ...input, name: isNew ? createDocument(mirror, path, '') : existingId(mirror, input) };
}

/** With nobody else to disagree, decided writes are decided here. Each input is the one that its name calls for. */
async function decide(mirror: Mirror, name: string, given: unknown): Promise<object> {
  const input = name.startsWith('text.') ? withName(mirror, name, given as DocumentAddress) : given;
  if (name === 'document.create') {
    const { path, text } = input as Parsed<'document.create'>;
    return { id: createDocument(mirror, path, text) };
  }
  if (name === 'document.rename')
    return { renamed: atOnce((await moves()).renameDocuments(mirror, input as Parsed<typeof name>, 0)) };
  if (name === 'document.delete')
    return { deleted: atOnce((await moves()).deleteDocuments(mirror, input as Parsed<typeof name>, 0)) };
  if (name === 'document.undelete')
    return atOnce((await moves()).undeleteDocument(mirror, input as Parsed<typeof name>));
  if (name === 'text.rewrite') {
    const { rewriteText } = await import('../shared/state/rewrite.js');
    const { conflicts, merged } = atOnce(rewriteText(mirror, input as Rewrite));
    return { conflicts, merged, removed: [] };
  }
  if (name === 'events.append') return appendEvent(mirror, input as Parsed<'events.append'>);
  if (name === 'text.replace') atOnce(replaceText(mirror, input as Replacement));
  else if (name === 'value.swap') swapValue(mirror, input as Parsed<'value.swap'>);
  else throw new CoslateError('invalid_input', `${name} needs the server, so it cannot be used on temp.`);
  return {};
}

/** Scratch state with the same handles as any partition. It never leaves this process. */
export class TempPartition extends Partition {
  readonly #clear: () => void;

  /** @internal */
  constructor(session: Session) {
    const { notifier, runtime } = session;
    // `decide` gives each operation's own result.
    const call: Call = async (name, input) =>
      ({ ...(await decide(mirror, name, input)), revision: session.head.revision }) as never;
    const mirror: Mirror = new Mirror(TEMP, {
      host: {
        runtime,
        limits: session.limits,
        call,
        guard: session.guard,
        transact: (action) => notifier.hold(action),
      },
      notifier,
      self: () => session.self(),
      assertOpen: () => {},
      updated: () => {},
    });
    super(mirror);
    mirror.writable = true;
    this.#clear = () => notifier.hold(() => mirror.rebuild(1, { partition: TEMP, authors: [], bytes: EMPTY_UPDATE }));
    this.clear();
  }

  /** Empties it. Handles keep working. */
  clear(): void {
    this.#clear();
  }
}
