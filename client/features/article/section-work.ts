import { z } from 'zod';
import { CoslateError } from '../../../shared/base/errors.js';
import { LEDGER, SHARED } from '../../../shared/base/names.js';
import { argument } from '../../../shared/base/schema.js';
import { Article } from '../../../shared/features/article/article.js';
import { TITLES_ROOT } from '../../../shared/features/article/layout.js';
import { SECTION_STATUSES, type SectionStatus } from '../../../shared/features/article/machines.js';
import type { Section } from '../../../shared/features/article/section.js';
import type { Call } from '../../../shared/protocol/operations/table.js';
import { guardedSource, type Unsubscribe, unsubscribeAll } from '../../../shared/state/source.js';
import type { Session } from '../../replica/session.js';
import type { Claim } from '../../work/claim.js';
import type { Claims } from '../../work/claims.js';
import type { Assignment, Job, WorkerOptions, WorkSource } from '../../work/worker.js';

/** Works on one section. Once the claim is lost, every write through `section` throws `claim_lost`. */
export type WorkHandler = (section: Section, job: Job) => unknown;

/** How a worker serves the article's sections, which are its items. */
export interface WorkOptions extends WorkerOptions<Section> {
  /** A further test that a section must pass. It is tried again after every change. */
  readonly when?: ((section: Section) => boolean) | undefined;
  /** Is called for each attempt that throws. */
  readonly onError?: ((error: unknown, section: Section, attempt: number) => void) | undefined;
}

const statusesSchema = z.array(z.enum(SECTION_STATUSES)).min(1);

/**
 * The article as seen under a claim. Its operations are fenced, and its merging writes, each token of a stream among
 * them, throw once the claim is lost.
 */
function fencedArticle(session: Session, claim: Claim): Article {
  const call: Call = async (name, input, options = {}) => {
    const signal = options.signal ? AbortSignal.any([options.signal, claim.signal]) : claim.signal;
    try {
      return await session.call(name, input, { ...options, claim: options.claim ?? claim, signal });
    } catch (error) {
      claim.signal.throwIfAborted();
      throw error;
    }
  };
  const fenced = guardedSource(session.mirrors.get(SHARED), () => claim.signal.throwIfAborted(), call, claim.signal);
  return new Article({ shared: fenced, ledger: session.mirrors.get(LEDGER), member: () => session.member });
}

/** The article's sections that have one of some statuses, as a source of work. */
export function sectionWork(
  session: Session,
  claims: Claims,
  article: Article,
  status: SectionStatus | readonly SectionStatus[],
  when: WorkOptions['when'],
): WorkSource<Section> {
  const statuses = argument(statusesSchema, [status].flat(), 'start a worker', 'status');
  const watchOutline = (listener: () => void): Unsubscribe =>
    session.mirrors.get(SHARED).watch((doc) => doc.getMap(TITLES_ROOT), listener);
  /** By claim name: how many moves a section had made when its last successful run began. */
  const handled = new Map<string, number>();
  const needsWork = (section: Section): boolean => !section.removed && statuses.includes(section.status);
  const wanted = (section: Section): boolean =>
    needsWork(section) &&
    section.failure === undefined &&
    handled.get(section.claimName) !== section.moves &&
    (when?.(section) ?? true);

  const assignment = (section: Section, claim: Claim): Assignment<Section> => ({
    item: section,
    claim,
    extra: {},
    needsWork: () => needsWork(section),
    onRemoved: (listener) =>
      watchOutline(() => {
        if (section.removed) listener(new CoslateError('not_found', `The section "${section.id}" was removed.`));
      }),
    async perform(run, signal) {
      const { moves } = section;
      await run();
      await session.saved(signal);
      // A handler that leaves the section as it was is not run again until the section moves.
      if (!signal.aborted) handled.set(section.claimName, moves);
    },
    fail: (message, attempts) => section.fail(message, { attempts }),
  });

  return {
    *items() {
      for (const section of article.sections) if (section.holder === undefined && wanted(section)) yield section;
    },
    // Nothing in `shared` matters but the outline, so streamed tokens cost no scan.
    watch: (listener) =>
      unsubscribeAll([session.mirrors.get(LEDGER).watch(undefined, listener), watchOutline(listener)]),
    keyOf: (section) => section.claimName,
    async take(section, options) {
      const claim = await claims.take(section.claimName, options);
      let taken: Assignment<Section> | null = null;
      try {
        // The replica now shows all that the last holder did, which may have been this very work.
        if (claim?.held && wanted(section))
          taken = assignment(fencedArticle(session, claim).section(section.id), claim);
      } finally {
        if (!taken) await claim?.release();
      }
      return taken;
    },
  };
}
