import { CoslateError } from '../../../shared/base/errors.js';
import { type PartitionRef, partitionName } from '../../../shared/base/name-rule.js';
import { Conversation, threadsOf } from '../../../shared/features/own-context/conversation.js';
import { Goals } from '../../../shared/features/own-context/goals.js';
import { Observations } from '../../../shared/features/own-context/observations.js';
import { MAIN_THREAD } from '../../../shared/features/prompt/chat.js';
import type { Call, CallOptions, Input, Output } from '../../../shared/protocol/operations/table.js';
import { type MemberView, ownSource } from '../../../shared/state/member-view.js';

/** The part of a replica for what its member keeps in its private partition. */
export class OwnContext {
  /** This member's private goals and their steps. `context` shows them. */
  readonly goals: Goals;
  /** What this member has privately noted, such as the results of tools. `context` shows them. */
  readonly observations: Observations;
  readonly #view: MemberView;
  readonly #call: Call;

  /** @internal */
  constructor(view: MemberView, call: Call) {
    this.#view = view;
    this.#call = call;
    this.goals = new Goals(ownSource(view));
    this.observations = new Observations(ownSource(view));
  }

  /** One thread of this member's private exchange with its model. By default the thread `main`. */
  conversation(thread: string = MAIN_THREAD): Conversation {
    return new Conversation(ownSource(this.#view), thread);
  }

  /** The threads in which this member has a conversation. */
  get threads(): readonly string[] {
    return threadsOf(ownSource(this.#view));
  }

  /**
   * Clears one thread's conversation and messages. With no thread, it erases the whole private partition and empties
   * the inbox. Await it: a private write made before it has resolved is refused.
   */
  async reset(what: CallOptions & { thread?: string } = {}): Promise<Output<'context.reset'>> {
    const { thread, signal, id, claim, ifUnchanged, ...unknown } = what ?? {};
    // A slip in naming the thread must not be taken for the wish to erase everything.
    if (!what || typeof what !== 'object' || Object.keys(unknown).length > 0 || ('thread' in what && !thread)) {
      throw new CoslateError(
        'invalid_input',
        "Nothing was reset. Call reset({ thread: 'name' }) for one thread, or reset() for all of this member's context.",
      );
    }
    return this.#call('context.reset', { thread }, { signal, id, claim, ifUnchanged });
  }

  /** Copies something private to `shared` or to a team, and gives its name there. */
  async share(
    what: Omit<Input<'context.share'>, 'to'> & { to: PartitionRef },
    options?: CallOptions,
  ): Promise<Output<'context.share'>> {
    return this.#call('context.share', { ...what, to: partitionName(what?.to) }, options);
  }
}
