import { CoslateError } from '../../shared/protocol/errors.js';
import type { Call, Parsed } from '../../shared/protocol/operations/table.js';
import { EMPTY_UPDATE } from '../../shared/protocol/updates.js';
import { type Replacement, type Rewrite, replaceText, rewriteText, swapValue } from '../../shared/state/decisions.js';
import { appendEvent } from '../../shared/state/event-log.js';
import { Partition } from '../../shared/state/partition.js';
import { Mirror } from './mirror.js';
import type { Session } from './session.js';

const TEMP = 'temp';

/** With nobody else to disagree, decided writes are decided here. Each input is the one that its name calls for. */
function decide(mirror: Mirror, name: string, input: unknown): object {
  if (name === 'text.rewrite') return { conflicts: rewriteText(mirror, input as Rewrite) };
  if (name === 'events.append') return appendEvent(mirror, input as Parsed<'events.append'>);
  if (name === 'text.replace') replaceText(mirror, input as Replacement);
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
      ({ ...decide(mirror, name, input), revision: session.head.revision }) as never;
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
