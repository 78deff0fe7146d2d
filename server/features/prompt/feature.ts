import { CoslateError } from '../../../shared/base/errors.js';
import type { Block } from '../../../shared/features/prompt/block.js';
import { type BuiltPrompt, buildPrompt, hooksOf } from '../../../shared/features/prompt/build.js';
import { ChangeLog } from '../../../shared/features/prompt/changes.js';
import { withDisplayNames } from '../../../shared/features/prompt/display-names.js';
import { promptFeature } from '../../../shared/features/prompt/feature.js';
import { type PromptOptions, searchesFor, wantsRecall } from '../../../shared/features/prompt/prompt.js';
import type { Point } from '../../../shared/protocol/operations/history.js';
import type { SearchHit } from '../../../shared/protocol/operations/search.js';
import type { Result } from '../../../shared/protocol/operations/table.js';
import type { MemberView } from '../../../shared/state/member-view.js';
import { versionOf } from '../../../shared/tools/version.js';
import { actingAs, type Context, memberView, readableBy, subjectOf } from '../../dispatch/context.js';
import { Deferred, type Handlers } from '../../dispatch/handler.js';
import { DIRECTORY, Directory, memberOf } from '../../engine/contents/directory.js';
import type { Workspace } from '../../engine/workspace.js';
import { readPast, withPast } from '../../history/past.js';
import { changesByOthers, partitionsRead } from '../../history/staleness.js';
import type { Core, ServerFeature } from '../../operations/feature.js';
import { find } from '../../search/handlers.js';
import { fitOffThread } from './fit-prompt.js';

type Built = Deferred<Result<'context.build'>>;

function answerOf({ epoch }: Workspace, at: number, { texts, ...prompt }: BuiltPrompt): Result<'context.build'> {
  return { ...prompt, at, ...(texts.length > 0 && { version: versionOf(epoch, at, texts) }) };
}

function buildNow(core: Core, context: Context<Workspace>, name: string, options: PromptOptions): Built {
  const asSubject = (now: Context<Workspace>): Context<Workspace> => actingAs(now, name);
  const subject = asSubject(context);
  const searches = wantsRecall(options) ? searchesFor(options).map((search) => find(core.search, subject, search)) : [];
  return new Deferred(async () => {
    const finishes = await Promise.all(searches.map((search) => search.work()));
    return async (now) => {
      const recalled: SearchHit[] = [];
      for (const finish of finishes) {
        const found = await finish(asSubject(now));
        if ('results' in found) recalled.push(...found.results);
      }
      const view = memberView(asSubject(now));
      for (const partition of view.partitions()) await now.run(now.workspace.contents.document(partition).load());
      const prompt = await now.run(buildPrompt(core.features, view, options, fitOffThread, recalled));
      return answerOf(now.workspace, now.workspace.contents.head.revision, prompt);
    };
  });
}

function buildThen(core: Core, context: Context<Workspace>, name: string, options: PromptOptions, point: Point): Built {
  if (wantsRecall(options))
    throw new CoslateError('invalid_input', 'Recall searches only the present. Leave out "query" or "at".');
  return readPast(context, undefined, async (past) => {
    const at = await past.resolve(point);
    const then = new Directory(await past.log.stream(DIRECTORY, at.revision));
    const record = then.members.get(name);
    if (!record) throw new CoslateError('not_found', `There was no member "${name}" at revision ${at.revision}.`);
    const member = memberOf(name, record);
    // What it could read then, as far as the caller may read it now and it has not been erased since.
    const partitions = readableBy(then, member).filter(
      (partition) => past.partitions.get(partition)?.generation === then.partitions.get(partition)?.generation,
    );
    const contents = await past.contents(at);
    for (const partition of partitions) await past.run(contents.document(partition).load());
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
    const prompt = await past.run(buildPrompt(core.features, view, options, fitOffThread, []));
    return answerOf(context.workspace, at.revision, prompt);
  });
}

const handlers = (core: Core): Handlers<keyof typeof promptFeature.operations> => ({
  'context.build'(context, { member, at, ...options }) {
    const name = subjectOf(context, member);
    return at === undefined ? buildNow(core, context, name, options) : buildThen(core, context, name, options, at);
  },

  'context.changes'(context, { since, paths, maxTokens }) {
    const condition = { revision: since, reads: paths };
    const self = memberView(context).member().name;
    return withPast(context, partitionsRead(condition), async (past) => {
      const next = past.head.revision;
      const log = new ChangeLog();
      for await (const entry of changesByOthers(past, self, condition)) log.add(entry);
      return async (now) => {
        const arrived: Block[][] = [];
        for (const { arrivals } of paths ? [] : hooksOf(core.features))
          if (arrivals) arrived.push(await now.run(arrivals(memberView(now), since, next)));
        const fit = withDisplayNames(memberView(now), fitOffThread);
        return { ...(await now.run(log.summarize(core.features, arrived.flat(), maxTokens, fit))), next };
      };
    });
  },
});

export const prompt: ServerFeature<keyof typeof promptFeature.operations> = { ...promptFeature, handlers };
