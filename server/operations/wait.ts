import { pathOfEntry } from '../../shared/context/changes.js';
import { within } from '../../shared/context/paths.js';
import type { Parsed, Result } from '../../shared/protocol/operations/table.js';
import { listEntries } from '../history/entries.js';
import { type Past, withPast } from '../history/past.js';
import { partitionsRead } from '../history/staleness.js';
import { assertPlace } from '../workspace/capacity.js';
import type { Peer, Workspace } from '../workspace/workspace.js';
import type { Context } from './context.js';
import type { Handlers } from './handler.js';
import { Later } from './later.js';

/** After a change that did not count, a waiter rests this long, so a stream beside it cannot keep it reading the log. */
const REST_MS = 50;
const ENTRIES_PER_ANSWER = 1000;

interface Wait extends Omit<Parsed<'workspace.wait'>, 'timeoutMs'> {
  readonly since: number;
  readonly deadline: number;
}

/** Resolves once a commit that touches these partitions, or anyone's access, is stored. Call it in the loop. */
function nextCommit({ workspace, caller }: Context<Workspace>, { partitions }: Past, timeoutMs: number): Promise<void> {
  assertPlace(workspace.peers, caller.name, workspace.environment.limits);
  return new Promise((resolve) => {
    let due = false;
    let awake = false;
    const wake = (): void => {
      if (awake) return;
      awake = true;
      cancel();
      workspace.detach(peer, () => {});
      resolve();
    };
    const cancel = workspace.environment.runtime.after(timeoutMs, wake);
    const peer: Peer = {
      client: undefined,
      member: caller.name,
      publish({ changes, accessChanged }) {
        due ||= accessChanged || changes.some(({ partition }) => partitions.has(partition));
      },
      flush: () => void (due && wake()),
      close: wake,
      drop: wake,
    };
    workspace.attach(peer);
  });
}

function look(context: Context<Workspace>, wait: Wait): Later<Result<'workspace.wait'>> {
  const { since, paths, own, deadline } = wait;
  const { runtime } = context.workspace.environment;
  const inScope = paths ? within(paths) : () => true;
  return withPast(context, partitionsRead({ revision: since, reads: paths }), async (past) => {
    const { entries, next, more } = await listEntries(past, { since, limit: ENTRIES_PER_ANSWER });
    const counted = entries.filter(({ author }) => own || author !== context.caller.name);
    const changed = [...new Set(counted.map(pathOfEntry).filter(inScope))];
    return (now) => {
      const again = (later: Context<Workspace>) => look(later, { ...wait, since: next });
      if (changed.length === 0 && more) return again(now);
      if (changed.length > 0 || now.now >= deadline) return { changed, next };
      const behind = now.workspace.contents.head.revision > next;
      const commit = behind ? undefined : nextCommit(now, past, deadline - now.now);
      return new Later(async () => {
        if (behind || entries.length > 0) await new Promise<void>((resolve) => runtime.after(REST_MS, resolve));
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
