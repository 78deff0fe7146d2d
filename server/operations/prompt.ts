import { ChangeLog } from '../../shared/context/changes.js';
import { Mailbox } from '../../shared/context/mailbox.js';
import { buildPrompt, type PromptOptions, RECALL_LIMIT, wantsRecall } from '../../shared/context/prompt.js';
import { defaultTokenizer } from '../../shared/context/tokenizer.js';
import type { MemberView } from '../../shared/context/view.js';
import { CoslateError } from '../../shared/protocol/errors.js';
import { ADMIN } from '../../shared/protocol/names.js';
import type { Point } from '../../shared/protocol/operations/history.js';
import type { promptOperations } from '../../shared/protocol/operations/prompt.js';
import type { Result } from '../../shared/protocol/operations/table.js';
import { readPast, withPast } from '../history/past.js';
import { changesByOthers, partitionsRead } from '../history/staleness.js';
import { DIRECTORY, Directory } from '../workspace/directory.js';
import type { Workspace } from '../workspace/workspace.js';
import { Context } from './context.js';
import type { Handlers } from './handler.js';
import { Later } from './later.js';
import { memberView, readableBy } from './member-view.js';
import { recall } from './memory.js';

type Built = Later<Result<'context.build'>>;

/** Whose context is asked for. Only the admin key, which reads everything, may ask for another's. */
function subjectOf({ caller }: Context, member: string | undefined): string {
  if (caller.name !== ADMIN && (member ?? caller.name) !== caller.name)
    throw new CoslateError('forbidden', "Only the admin key may build another member's context.");
  if (caller.name === ADMIN && member === undefined)
    throw new CoslateError('invalid_input', 'The admin key has no context of its own. Name a member.');
  return member ?? caller.name;
}

function buildNow(context: Context<Workspace>, name: string, options: PromptOptions): Built {
  const asSubject = (now: Context<Workspace>): Context<Workspace> =>
    new Context(now.workspace, { ...now.member(name), name, expiresAt: null });
  const subject = asSubject(context);
  const search = wantsRecall(options)
    ? recall(subject, { query: options.query ?? '', limit: RECALL_LIMIT })
    : undefined;
  return new Later(async () => {
    const [count, finishSearch] = await Promise.all([defaultTokenizer(), search?.work()]);
    return async (now) => {
      const found = await finishSearch?.(asSubject(now));
      const recalled = found && 'results' in found ? found.results : [];
      const prompt = buildPrompt(memberView(asSubject(now)), options, count, recalled);
      return { ...prompt, at: now.workspace.contents.head.revision };
    };
  });
}

function buildThen(context: Context<Workspace>, name: string, options: PromptOptions, point: Point): Built {
  if (wantsRecall(options))
    throw new CoslateError('invalid_input', 'Recall searches only the present. Leave out "query" or "at".');
  return readPast(context, undefined, async (past) => {
    const at = await past.resolve(point);
    const then = new Directory(await past.log.stream(DIRECTORY, at.revision));
    const record = then.members.get(name);
    if (!record) throw new CoslateError('not_found', `There was no member "${name}" at revision ${at.revision}.`);
    const member = { name, role: record.role, kind: record.kind };
    // What it could read then, as far as the caller may read it now and it has not been erased since.
    const partitions = readableBy(then, member).filter(
      (partition) => past.partitions.get(partition)?.generation === then.partitions.get(partition)?.generation,
    );
    const contents = await past.contents(at);
    const view: MemberView = {
      member: () => member,
      partitions: () => partitions,
      source(partition) {
        if (partitions.includes(partition)) return past.source(contents, partition);
        throw new CoslateError(
          'not_found',
          `"${partition}" cannot be shown as "${name}" saw it at revision ${at.revision}: it was not readable then, or has been reset or removed since.`,
        );
      },
    };
    return { ...buildPrompt(view, options, await defaultTokenizer(), []), at: at.revision };
  });
}

export const promptHandlers: Handlers<keyof typeof promptOperations> = {
  'context.build'(context, { member, at, ...options }) {
    const name = subjectOf(context, member);
    return at === undefined ? buildNow(context, name, options) : buildThen(context, name, options, at);
  },

  'context.changes'(context, { since, paths, maxTokens }) {
    const condition = { revision: since, reads: paths };
    const self = memberView(context).member().name;
    return withPast(context, partitionsRead(condition), async (past) => {
      const next = past.head.revision;
      const log = new ChangeLog();
      for await (const entry of changesByOthers(past, self, condition)) log.add(entry);
      const count = await defaultTokenizer();
      return (now) => {
        const unread = paths ? [] : new Mailbox(memberView(now)).get({ unread: true });
        const messages = unread.filter(({ revision }) => revision > since && revision <= next);
        return { ...log.summarize(messages, maxTokens, count), next };
      };
    });
  },
};
