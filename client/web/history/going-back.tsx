import type { OperationOutput, Replica } from '../../index.js';
import { assertOnline } from '../ui/actions.js';
import { ask, toast } from '../ui/notices.js';
import { locate, sectionTarget, targetOf } from './targets.js';

type Rewound = OperationOutput<'history.restore'>;

const MOST_NAMED = 5;

export const mayGoBack = (me: Replica, partition: string): boolean =>
  me.member.role === 'owner' || partition === me.private.name;

function report(me: Replica, partition: string, result: Rewound): string {
  const { changed, machines, approvals = [], versions = [], tasks } = result;
  const labelOf = (root: string): string => {
    const [kind = '', name = ''] = root.split(/:(.*)/s);
    const target = targetOf({ partition, kind: kind === 'document' ? 'text' : kind, name });
    // The answer has a document's path, and not its id.
    return target.kind === 'document' ? target.label : locate(me, target).label;
  };
  const machineOf = (key: string): string => {
    const [kind, name = 'the article'] = key.split(/\/(.*)/s);
    return kind === 'section' ? locate(me, sectionTarget(name)).label : name;
  };
  const all = new Set([
    ...changed.map(labelOf),
    ...machines.map((key) => `the status of ${machineOf(key)}`),
    ...approvals.map((text) => `the approval of ${labelOf(text)}`),
    ...versions.map((text) => `the versions of ${labelOf(text)}`),
    ...(tasks ? ['the tasks'] : []),
  ]);
  if (all.size === 0) return 'There was nothing to change.';
  const rest = all.size > MOST_NAMED ? [`${(all.size - MOST_NAMED).toLocaleString()} more`] : [];
  return `This changed ${new Intl.ListFormat('en').format([...[...all].slice(0, MOST_NAMED), ...rest])}.`;
}

/**
 * Asks, and then takes a partition back to a revision, or only one member's changes since then. It says what changed,
 * and gives whether the person agreed. `withTasks` is for a person who came from a change to a task, which would otherwise stay.
 */
export async function goBack(
  me: Replica,
  partition: string,
  revision: number,
  member?: string,
  withTasks = false,
): Promise<boolean> {
  const shared = partition === 'shared';
  const who = member === '@admin' ? 'the operator' : member && me.displayNameOf(member);
  const content = shared ? 'The shared content and all statuses go' : `The content of ${partition} goes`;
  const effect =
    member === undefined
      ? `${content} back to revision ${revision}, for everyone.`
      : `All that ${who} changed${shared ? '' : ` in ${partition}`} after revision ${revision} is undone. Everyone else’s work stays.`;
  let tasks = withTasks;
  const choose = ({ currentTarget }: { currentTarget: HTMLInputElement }): void => {
    tasks = currentTarget.checked;
  };
  const body = (
    <>
      <p>{effect} Nothing leaves the history, so you can undo this.</p>
      {shared && (withTasks || Object.values(me.tasks.counts()).some(Boolean)) && (
        <label class="row">
          <input type="checkbox" defaultChecked={withTasks} onChange={choose} /> Take tasks back too. Finished work may
          run again.
        </label>
      )}
    </>
  );
  const [action, what] = member === undefined ? ['Restore', `revision ${revision}`] : ['Revert', who];
  if (!(await ask({ title: `${action} ${what}?`, body, action }))) return false;
  // Sent later, it would also undo what happened in between.
  assertOnline(me);
  const options = { partition, tasks };
  const result = await (member === undefined ? me.restore(revision, options) : me.revert(member, revision, options));
  toast(report(me, partition, result));
  return true;
}
