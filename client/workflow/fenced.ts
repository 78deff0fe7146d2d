import { LEDGER, SHARED } from '../../shared/protocol/names.js';
import type { Call } from '../../shared/protocol/operations/table.js';
import { guardedSource } from '../../shared/state/source.js';
import { Article } from '../../shared/workflow/article/article.js';
import type { Session } from '../replica/session.js';
import type { Claim } from './claim.js';

/**
 * The article as seen under a claim. Its operations are fenced, and its merging writes, each token of a stream among
 * them, throw once the claim is lost.
 */
export function fencedArticle(session: Session, claim: Claim): Article {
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
