import { CoslateError } from '../../../shared/base/errors.js';
import { nameIfHandle, type PartitionRef } from '../../../shared/base/name-rule.js';
import { abortError } from '../../../shared/base/runtime.js';
import { argument } from '../../../shared/base/schema.js';
import { atOnce } from '../../../shared/base/slices.js';
import { fitterFor } from '../../../shared/features/prompt/budget.js';
import { buildPrompt } from '../../../shared/features/prompt/build.js';
import {
  type Prompt,
  type PromptOptions,
  promptOptionsSchema,
  searchesFor,
  wantsRecall,
} from '../../../shared/features/prompt/prompt.js';
import { type CountTokens, defaultTokenizer } from '../../../shared/features/prompt/tokenizer.js';
import type { Feature } from '../../../shared/protocol/feature.js';
import type { MemberView } from '../../../shared/state/member-view.js';
import type { Session } from '../../replica/session.js';

/** What a prompt shows, and how long it may be. */
export type ContextOptions = {
  /** The budget, by default 8000. The call throws `invalid_input` if the instructions alone take more. */
  maxTokens?: number | undefined;
  /** Your own words for the start of the prompt. They are never cut. */
  instructions?: string | undefined;
  /** The id of a section to show in full, with its research and feedback. */
  section?: string | undefined;
  /** The path of a document to show in full, with its open comments and suggestions. */
  document?: string | undefined;
  /** Where that document is, by default `shared`. */
  partition?: PartitionRef | undefined;
  /** The conversation to show, by default `main`. If it is given, messages of other threads stay out. */
  thread?: string | undefined;
  /** Adds what `search` finds for it. Offline, `omitted` says that this was left out. */
  query?: string | undefined;
  /** Only this state: whole partitions, or paths such as `shared:notes`. */
  state?: readonly PartitionRef[] | undefined;
  /** Only these parts. By default all. */
  parts?: PromptOptions['parts'];
  /** Gives tool calls ids of nine letters and digits, which every provider takes and Mistral insists on. */
  portableIds?: boolean | undefined;
  /** Replaces the default tokenizer, which is then never loaded. */
  readonly countTokens?: CountTokens | undefined;
  /** Stops the wait for `query`, and makes the call throw. */
  readonly signal?: AbortSignal | undefined;
};

/** A member's prompt. It also shows this replica's writes that are not saved yet. */
export interface Context extends Prompt {
  /** The revision that it shows. Pass the context to `changes`, or as `ifUnchanged`, to learn what happened since. */
  readonly revision: number;
}

/** Refuses a count that would let any text pass for small enough. */
function checked(count: CountTokens): CountTokens {
  return (text) => {
    const tokens: unknown = count(text);
    if (typeof tokens === 'number' && tokens >= 0) return tokens;
    throw new CoslateError('invalid_input', 'countTokens must give a number of tokens, and must not be async.');
  };
}

export async function buildContext(
  features: readonly Feature[],
  session: Session,
  view: MemberView,
  { countTokens, signal, ...given }: ContextOptions,
): Promise<Context> {
  const state = Array.isArray(given.state) ? given.state.map(nameIfHandle) : given.state;
  const options = argument(
    promptOptionsSchema,
    { ...given, state, partition: nameIfHandle(given.partition) },
    'build the context',
  );
  const count = countTokens ?? (await defaultTokenizer());
  // An answer is undefined if the replica is offline or goes offline, since a prompt must not wait for the server.
  const searches = wantsRecall(options) ? searchesFor(options) : [];
  const answers = await Promise.all(searches.map((search) => session.callIfConnected('search', search, signal)));
  const recalled = answers.every((answer) => answer !== undefined)
    ? answers.flatMap(({ results }) => results)
    : undefined;
  if (signal?.aborted) throw abortError(signal, 'the context');
  // Nothing is awaited from here on, so the prompt shows one revision.
  const readable = recalled?.filter(({ partition }) => view.partitions().includes(partition));
  const { texts: _, ...prompt } = atOnce(buildPrompt(features, view, options, fitterFor(checked(count)), readable));
  return Object.freeze({ ...prompt, revision: session.head.revision });
}
