import type { z } from 'zod';
import {
  buildPrompt,
  type Prompt,
  promptOptionsSchema,
  RECALL_LIMIT,
  wantsRecall,
} from '../../shared/context/prompt.js';
import { type CountTokens, defaultTokenizer } from '../../shared/context/tokenizer.js';
import type { MemberView } from '../../shared/context/view.js';
import type { Hit } from '../../shared/protocol/operations/memory.js';
import { abortError } from '../../shared/protocol/runtime.js';
import { argument } from '../../shared/state/schema.js';
import type { Session } from '../replica/session.js';
import { whileConnected } from '../replica/while-connected.js';

export type ContextOptions = z.input<typeof promptOptionsSchema> & {
  /** Replaces the default tokenizer, which is then never loaded. */
  readonly countTokens?: CountTokens | undefined;
  readonly signal?: AbortSignal | undefined;
};

/** A prompt, and the revision that it shows. It also shows this replica's writes that are not saved yet. */
export interface Context extends Prompt {
  readonly revision: number;
}

/** Gives undefined if the replica is offline or goes offline, since a prompt must not wait for the server. */
async function recall(session: Session, query: string, signal?: AbortSignal): Promise<readonly Hit[] | undefined> {
  const input = { query, limit: RECALL_LIMIT };
  return (await whileConnected(session, (signal) => session.call('memory.recall', input, { signal }), signal))?.results;
}

export async function buildContext(
  session: Session,
  view: MemberView,
  { countTokens, signal, ...given }: ContextOptions,
): Promise<Context> {
  const options = argument(promptOptionsSchema, given, 'build the context');
  const count = countTokens ?? (await defaultTokenizer());
  const recalled = wantsRecall(options) ? await recall(session, options.query ?? '', signal) : [];
  if (signal?.aborted) throw abortError(signal, 'the context');
  // Nothing is awaited from here on, so the prompt shows one revision.
  const readable = recalled?.filter(({ partition }) => view.partitions().includes(partition));
  return Object.freeze({ ...buildPrompt(view, options, count, readable), revision: session.head.revision });
}
