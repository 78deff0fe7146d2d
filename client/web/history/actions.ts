import { documentAction, type HistoryEntry, type Json } from '../../index.js';
import { asText, counted } from '../ui/format.js';
import { ROSTER } from '../ui/people.js';
import { PUT_ASIDE } from '../ui/preferences.js';
import { keyOf, named, sectionPartOf, sectionTarget, type Target, targetOf, taskTarget } from './targets.js';

/** Something that a member did, as a sentence that begins with its name. */
export interface Action {
  readonly verb: string;
  readonly target: Target;
  /** Words that came with it, such as a comment. */
  readonly detail?: string | undefined;
  /** The changes to show. */
  readonly changes?: readonly HistoryEntry[] | undefined;
  /** What one large action touched. */
  readonly parts?: readonly Action[];
  /** A `minor` action is only a side of the `whole` one, if its commit has one on the same target. */
  readonly scope?: 'whole' | 'minor';
  /** It never joins the line before. */
  readonly alone?: boolean;
  /** No revert takes it back. */
  readonly lasting?: boolean | undefined;
}

export const field = (json: Json | undefined, name: string): string =>
  typeof json === 'object' && json !== null ? asText(Reflect.get(json, name) ?? '') : '';

const SECTION_EVENTS: Partial<Record<string, string>> = {
  research: 'began researching',
  draft: 'began drafting',
  submit: 'submitted',
  request_changes: 'requested changes to',
  approve: 'approved',
  reopen: 'reopened',
};
export const TASK_EVENTS: Partial<Record<string, string>> = {
  take: 'took',
  finish: 'finished',
  fail: 'gave up',
  release: 'gave back',
  handOver: 'handed over',
  approve: 'approved',
  requestChanges: 'requested changes to',
  retry: 'retried',
  cancel: 'cancelled',
  '@expire': 'ended a lapsed claim on',
  '@outage': 'came back from an outage, and freed',
  '@void': 'ended the claim on',
  '@revert': 'moved back',
};
/** These write much at once, and under other members' names, so their changes are told as one action. */
const SWEEPING: Partial<Record<string, readonly [verb: string, object: string]>> = {
  'history.restore': ['restored', 'an earlier version'],
  'history.revert': ['reverted', 'a member’s changes'],
  'section.restore': ['brought back', 'a section'],
  'article.import': ['imported', 'the article'],
};
/** Taking away this many characters at once is more than mending a slip. */
const NOTABLE_LOSS = 10;
const MOST_OF_A_KIND = 5;

const keyed = (
  entry: HistoryEntry,
): { key?: string | undefined; before?: Json | undefined; after?: Json | undefined } =>
  entry.kind === 'value' || entry.kind === 'map' ? entry : {};
const addedBy = (entry: HistoryEntry): Json[] =>
  entry.kind === 'list' ? entry.edits.flatMap(({ after }) => after) : [];

function onText(entry: HistoryEntry & { kind: 'text' }, target: Target): Action {
  const total = (side: 'before' | 'after'): number => entry.edits.reduce((sum, edit) => sum + edit[side].length, 0);
  const [lost, gained] = [total('before'), total('after')];
  const alone = lost >= NOTABLE_LOSS;
  const verb = alone && lost > 4 * gained ? 'deleted text from' : 'edited';
  return { verb, target, changes: [entry], scope: 'minor', alone };
}

function onSuggestion(entry: HistoryEntry, target: Target): Action {
  if (keyed(entry).after !== undefined) return { verb: 'suggested a change to', target, changes: [entry] };
  if (entry.operation === 'suggestion.accept') return { verb: 'accepted a suggestion on', target, scope: 'whole' };
  return { verb: 'closed a suggestion on', target, changes: [entry], scope: 'minor' };
}

const onComments = (entry: HistoryEntry, target: Target): Action[] =>
  addedBy(entry).length === 0
    ? [{ verb: 'removed comments from', target, scope: 'minor' }]
    : addedBy(entry).map((comment) => ({ verb: 'commented on', target, detail: field(comment, 'text'), alone: true }));

function onSection(entry: HistoryEntry, part: string, target: Target): Action | Action[] {
  const { key = '', before, after } = keyed(entry);
  const minor = (verb: string, changes?: HistoryEntry[]): Action => ({ verb, target, changes, scope: 'minor' });
  switch (part) {
    case 'titles': {
      const titled = sectionTarget(key, asText(after ?? before ?? key));
      if (before !== undefined && after !== undefined) return { verb: 'renamed', target: titled, changes: [entry] };
      return { verb: `${after === undefined ? 'removed' : 'added'} the section`, target: titled, scope: 'whole' };
    }
    case 'positions':
    case 'levels':
      return minor('moved');
    case 'descriptions':
    case 'plans':
      return minor('changed the brief of', [entry]);
    case 'snippets':
      if (after === undefined) return minor('removed research from');
      return { verb: 'added research to', target, detail: field(after, 'text') };
    case 'comments':
      return onComments(entry, target);
    case 'resolved':
      return after ? { verb: 'resolved a thread on', target } : minor('reopened a thread on');
    default:
      return part === 'suggestions' ? onSuggestion(entry, target) : [];
  }
}

/** A task that only goes to the archive or comes back, with its comments, is no news. */
function onTask(entry: HistoryEntry, commit: readonly HistoryEntry[]): Action | Action[] {
  const { key = '', before, after } = keyed(entry);
  const { name, operation, revision } = entry;
  if (name === 'tasks') {
    const target = taskTarget(key, field(after ?? before, 'title'));
    if (after === undefined) return operation === 'task.delete' ? { verb: 'deleted the task', target } : [];
    if (before === undefined)
      return field(after, 'revision') === `${revision}` ? { verb: 'added the task', target } : [];
    return operation === 'task.update' ? { verb: 'changed the task', target, changes: [entry] } : [];
  }
  if (after === undefined) return [];
  const newest = `${Number(field(after, 'comments')) - 1} ${key}`;
  const isLast = (): boolean => entry === commit.findLast((one) => one.name === name && keyed(one).key === key);
  const isSaid = before
    ? field(before, 'comments') !== field(after, 'comments')
    : operation === 'task.comment' && isLast();
  const comment = isSaid && commit.find((one) => one.name === 'taskComments' && keyed(one).key === newest);
  const said = comment ? field(keyed(comment).after, 'text') : '';
  const target = taskTarget(key);
  const last: Json | undefined = Object(after).moves?.at(-1);
  const event = field(last, 'revision') === `${revision}` ? field(last, 'event') : '';
  if (!event) return said ? { verb: 'commented on the task', target, detail: said, alone: true } : [];
  const result = event === 'finish' ? field(Object(after).result, 'value') : '';
  const reason = event === 'take' ? '' : field(after, 'reason');
  const verb = TASK_EVENTS[event] ?? 'moved';
  return { verb: `${verb} the task`, target, detail: said || result || reason, alone: true };
}

function onLedger(entry: HistoryEntry, commit: readonly HistoryEntry[]): Action | Action[] {
  const { name } = entry;
  const { key = '', before, after } = keyed(entry);
  if (name === 'tasks' || name === 'taskProgress') return onTask(entry, commit);
  const [, kind, machine = ''] = /^transitions\/([^/]+)\/?(.*)$/s.exec(name) ?? [];
  if (kind)
    return addedBy(entry).map((move) =>
      kind === 'section'
        ? { verb: SECTION_EVENTS[field(move, 'event')] ?? 'moved', target: sectionTarget(machine), alone: true }
        : {
            verb: 'moved',
            target: named(machine || 'the article', 'workflow'),
            detail: `From ${field(move, 'from')} to ${field(move, 'to')}`.replaceAll('_', ' '),
          },
    );
  if (name === 'failures' && after !== undefined)
    return { verb: 'gave up on', target: sectionTarget(key), detail: field(Object(after).failure, 'message') };
  if (name === ROSTER) {
    const isRenamed = before && after && field(before, 'role') === field(after, 'role');
    const changed = isRenamed ? 'changed the display name of' : 'changed the role of';
    const verb = !after ? 'removed the member' : before ? changed : 'added the member';
    return {
      verb,
      target: named((!isRenamed && field(after ?? before, 'displayName')) || key, after ? 'team' : undefined),
      lasting: true,
      detail: after && before ? `Now ${field(after, isRenamed ? 'displayName' : 'role') || key}` : '',
    };
  }
  if (name === 'settings') return { verb: 'changed the setting', target: named(key), changes: [entry], lasting: true };
  return name === 'checkpoints'
    ? { verb: `${after ? 'made' : 'deleted'} the checkpoint`, target: named(key), lasting: true }
    : [];
}

function onDocument(entry: HistoryEntry, target: Target): Action | Action[] {
  const { verb, words } = documentAction(entry) ?? {};
  const [, part] = entry.name.split('/', 2);
  if (part === 'suggestions') return onSuggestion(entry, target);
  if (part === 'comments') return onComments(entry, target);
  if (!verb) return [];
  const detail = words === undefined ? undefined : `It was ${asText(words)}`;
  if (['created', 'deleted', 'undeleted', 'approved'].includes(verb)) return { verb, target, scope: 'whole' };
  return { verb, target, detail, scope: 'minor' };
}

/** Gives nothing for bookkeeping, such as claims, usage and read marks. */
function actionsOfEntry(entry: HistoryEntry, commit: readonly HistoryEntry[]): Action | Action[] {
  const { name, partition } = entry;
  if (entry.kind === 'purge') return { verb: 'erased the history of', target: named(partition), lasting: true };
  const target = targetOf(entry);
  if (entry.kind === 'text') return onText(entry, target);
  if (name.startsWith('context/') || name === 'once' || name === PUT_ASIDE || name === 'article/imported') return [];
  if (documentAction(entry)) return onDocument(entry, target);
  if (partition === 'ledger') return onLedger(entry, commit);
  const part = sectionPartOf(entry);
  if (part) return onSection(entry, part, target);
  const { before, after } = keyed(entry);
  if (name === 'memory/notes') {
    const note = { ...target, label: `a note${partition === 'shared' ? '' : ` in ${partition}`}` };
    // An entry with no text marks another note as superseded. The note that does so has its own entry.
    if (!field(after ?? before, 'text')) return [];
    return { verb: after ? 'kept' : 'forgot', target: note, detail: field(after ?? before, 'text') };
  }
  if ('lost' in entry && entry.lost)
    return { verb: 'tried to change', target, detail: 'Another write won.', changes: [entry] };
  const verb = entry.kind !== 'value' ? 'changed' : after === undefined ? 'cleared' : 'set';
  return { verb, target, changes: [entry] };
}

function groupedBy(actions: readonly Action[], name: (action: Action) => string): [Action, ...Action[]][] {
  const groups = new Map<string, [Action, ...Action[]]>();
  for (const action of actions) groups.get(name(action))?.push(action) ?? groups.set(name(action), [action]);
  return [...groups.values()];
}

const changesIn = (actions: readonly Action[]): HistoryEntry[] => actions.flatMap(({ changes = [] }) => changes);

/** Removing a section also clears its comments and its draft. That is one action, which shows the text that went. */
function withoutSides(onOneTarget: readonly Action[]): readonly Action[] {
  const whole = onOneTarget.findLast(({ scope }) => scope === 'whole');
  if (!whole) return onOneTarget;
  const changes = changesIn(onOneTarget.filter(({ scope }) => scope === 'minor')).filter(({ kind }) => kind === 'text');
  return onOneTarget
    .filter((one) => one === whole || (one.scope !== 'minor' && one.verb !== whole.verb))
    .map((one) => (one === whole ? { ...whole, changes, alone: true } : one));
}

/** What one member did in one commit. */
export function actionsOf(commit: readonly HistoryEntry[]): readonly Action[] {
  const all = commit.flatMap((entry) => actionsOfEntry(entry, commit));
  const byTarget = groupedBy(all, ({ target }) => keyOf(target));
  const sweeping = SWEEPING[commit[0]?.operation ?? ''];
  if (sweeping) {
    const parts = byTarget.map((group) => ({ verb: '', target: group[0].target, changes: changesIn(group) }));
    return parts.length > 0 ? [{ verb: sweeping[0], target: named(sweeping[1]), parts, alone: true }] : [];
  }
  const actions = byTarget.flatMap(withoutSides);
  const crowds = groupedBy(actions, ({ verb, target }) => `${verb} ${target.kind}`).filter(
    (parts) => new Set(parts.map(({ target }) => keyOf(target))).size > MOST_OF_A_KIND,
  );
  const crowded = new Set(crowds.flat());
  const together = crowds.map((parts): Action => {
    const [{ verb, target, lasting }] = parts;
    const noun = / the (\w+)$/.exec(verb)?.[1] ?? (target.kind === 'other' ? 'item' : target.kind);
    return {
      verb: verb.replace(/ the \w+$/, ''),
      target: named(counted(parts.length, noun)),
      parts,
      lasting,
      alone: true,
    };
  });
  return [...actions.filter((one) => !crowded.has(one)), ...together];
}
