import { LEDGER, SHARED } from '../../shared/protocol/names.js';
import type { Call } from '../../shared/protocol/operations/table.js';
import type { Source } from '../../shared/state/source.js';
import { Article } from '../../shared/workflow/article/article.js';
import type { Session } from '../replica/session.js';
import type { Claim } from './claim.js';

/**
 * The article as seen under a claim. Its operations are fenced, and its merging writes, each token of a stream among
 * them, throw once the claim is lost.
 */
export function fencedArticle(session: Session, claim: Claim): Article {
  const shared = session.mirrors.get(SHARED);
  const call: Call = async (name, input, options = {}) => {
    const signal = options.signal ? AbortSignal.any([options.signal, claim.signal]) : claim.signal;
    try {
      return await session.call(name, input, { ...options, claim: options.claim ?? claim, signal });
    } catch (error) {
      claim.signal.throwIfAborted();
      throw error;
    }
  };
  const fenced: Source = {
    name: shared.name,
    host: {
      runtime: session.runtime,
      limits: session.limits,
      call,
      transact: (action) => session.transact(action),
      showCursor: session.showCursor,
      claimSignal: claim.signal,
    },
    get doc() {
      return shared.doc;
    },
    authorOf: (client) => shared.authorOf(client),
    watch: (root, listener) => shared.watch(root, listener),
    write(write, change) {
      claim.signal.throwIfAborted();
      shared.write(write, change);
    },
  };
  return new Article({ shared: fenced, ledger: session.mirrors.get(LEDGER), member: () => session.member });
}
