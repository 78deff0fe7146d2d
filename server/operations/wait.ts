import { sleep } from '../../shared/base/runtime.js';
import { pathOfEntry, pathsOfEntry } from '../../shared/history/entries.js';
import type { Parsed, Result } from '../../shared/protocol/operations/table.js';
import { within } from '../../shared/protocol/paths.js';
import type { Context } from '../dispatch/context.js';
import { Deferred, type Handlers } from '../dispatch/handler.js';
import { assertConnectionQuota } from '../engine/admission/quota.js';
import type { Subscriber } from '../engine/contents/contents.js';
import type { Workspace } from '../engine/workspace.js';
import { listEntries } from '../history/entries.js';
import { withPast } from '../history/past.js';
import { partitionsRead } from '../history/staleness.js';

/** After a change that did not count, a waiter rests this long, so a stream beside it cannot keep it reading the log. */
const REST_MS = 50;
const ENTRIES_PER_ANSWER = 1000;

interface Wait extends Omit<Parsed<'workspace.wait'>, 'timeoutMs'> {
  readonly since: number;
  readonly deadline: number;
}

/**
 * Resolves once a commit that touches these partitions, or anyone's access, is stored, or the caller's token expires.
 * Call it in the loop. It sleeps on through changes to the partitions after which `matters` is false.
 */
export function nextCommit(
  { workspace, caller }: Context<Workspace>,
  partitions: Pick<ReadonlySet<string>, 'has'>,
  timeoutMs: number,
  matters = (): boolean => true,
): Promise<void> {
  assertConnectionQuota(workspace.subscribers, caller.name, workspace.environment.limits);
  return new Promise((resolve) => {
    let due = false;
    let changed = false;
    let awake = false;
    const wake = (): void => {
      if (awake) return;
      awake = true;
      cancel();
      workspace.detach(subscriber, () => {});
      resolve();
    };
    const { runtime } = workspace.environment;
    const cancel = runtime.after(Math.min(timeoutMs, (caller.expiresAt ?? Infinity) - runtime.now()), wake);
    const subscriber: Subscriber = {
      client: undefined,
      member: caller.name,
      publish({ changes, accessChanged }) {
        due ||= accessChanged;
        changed ||= changes.some(({ partition }) => partitions.has(partition));
      },
      flush() {
        if (due || (changed && matters())) wake();
        changed = false;
      },
      close: wake,
      drop: wake,
    };
    workspace.attach(subscriber);
  });
}

function look(context: Context<Workspace>, wait: Wait): Deferred<Result<'workspace.wait'>> {
  const { since, paths, own, deadline } = wait;
  const { runtime } = context.workspace.environment;
  const inScope = paths ? within(paths) : () => true;
  return withPast(context, partitionsRead({ revision: since, reads: paths }), async (past) => {
    const { entries, next, more } = await listEntries(past, { since, limit: ENTRIES_PER_ANSWER }, false);
    const counted = entries
      .filter(({ author }) => own || author !== context.caller.name)
      // A purge has erased what changed before it, so it stands for any change to its partition.
      .filter((entry) => entry.kind === 'purge' || pathsOfEntry(entry).some(inScope));
    const changed = [...new Set(counted.map(pathOfEntry))];
    return (now) => {
      const again = (later: Context<Workspace>) => look(later, { ...wait, since: next });
      if (changed.length === 0 && more) return again(now);
      if (changed.length > 0 || now.now >= deadline) return { changed, next };
      const behind = now.workspace.contents.head.revision > next;
      const commit = behind ? undefined : nextCommit(now, past.partitions, deadline - now.now);
      return new Deferred(async () => {
        if (behind || entries.length > 0) await sleep(runtime, REST_MS);
        await commit;
        return again;
      });
    };
  });
}

export const waitHandlers: Handlers<'workspace.wait'> = {
  'workspace.wait': (context, { since = context.workspace.contents.head.revision, timeoutMs, ...filter }) =>
    look(context, { ...filter, since, deadline: context.now + timeoutMs }),
};
