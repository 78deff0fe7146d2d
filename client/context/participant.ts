import type { Changes } from '../../shared/context/changes.js';
import { Conversation, threadsOf } from '../../shared/context/conversation.js';
import { Goals } from '../../shared/context/goals.js';
import type { Message } from '../../shared/context/mailbox.js';
import { Observations } from '../../shared/context/observations.js';
import { MAIN_THREAD } from '../../shared/context/thread.js';
import { type MemberView, ownSource } from '../../shared/context/view.js';
import { CoslateError } from '../../shared/protocol/errors.js';
import { LEDGER } from '../../shared/protocol/names.js';
import type { CallOptions, Input, Output } from '../../shared/protocol/operations/table.js';
import { assertJson, type Json } from '../../shared/state/json.js';
import { Timeline } from '../history/timeline.js';
import type { Session } from '../replica/session.js';
import { Inbox } from './inbox.js';
import { Presence } from './presence.js';
import { buildContext, type Context, type ContextOptions } from './prompt.js';
import { Usage } from './usage.js';

export type NewMessage = (
  | { readonly to: string | readonly string[] }
  | { readonly team: string }
  | { readonly everyone: true }
) & {
  readonly content: Json;
  readonly thread?: string | undefined;
  /** The id of the message that this answers. */
  readonly replyTo?: string | undefined;
};

/** The part of a replica that is about its member: messages, presence, usage and its own context. */
export class Participant extends Timeline {
  readonly inbox: Inbox;
  readonly presence: Presence;
  readonly usage: Usage;
  readonly goals: Goals;
  readonly observations: Observations;
  readonly #session: Session;
  readonly #view: MemberView;

  /** @internal */
  constructor(session: Session) {
    super(session.call, () => session.member, session.runtime);
    const { mirrors } = session;
    const view: MemberView = {
      member: () => session.member,
      partitions: () => mirrors.names(),
      source: (name) => mirrors.get(name),
    };
    this.#session = session;
    this.#view = view;
    this.inbox = new Inbox(view, session);
    this.presence = new Presence(session);
    this.usage = new Usage(view.source(LEDGER));
    this.goals = new Goals(ownSource(view));
    this.observations = new Observations(ownSource(view));
  }

  /** One thread of this member's exchange with its model. */
  conversation(thread: string = MAIN_THREAD): Conversation {
    return new Conversation(ownSource(this.#view), thread);
  }

  /** The threads in which this member has a conversation. */
  get threads(): readonly string[] {
    return threadsOf(ownSource(this.#view));
  }

  /** Builds this member's prompt from its replica, so it works offline. */
  context(options: ContextOptions = {}): Promise<Context> {
    return buildContext(this.#session, this.#view, options);
  }

  /** Says briefly what others have changed since a context, an earlier answer of this call, or a revision. */
  async changes(
    since: number | { readonly revision: number },
    { signal, ...options }: Omit<Input<'context.changes'>, 'since'> & Pick<CallOptions, 'signal'> = {},
  ): Promise<Changes & { readonly revision: number }> {
    const input = { ...options, since: typeof since === 'number' ? since : since?.revision };
    const { next, ...changes } = await this.#session.call('context.changes', input, { signal });
    return Object.freeze({ ...changes, revision: next });
  }

  /** Resolves once the message is stored for every recipient, online or not. */
  async send(message: NewMessage, options?: CallOptions): Promise<Output<'message.send'>> {
    assertJson(message, 'message', this.#session.limits.valueDepth);
    return this.#session.call('message.send', message, options);
  }

  /** Answers the sender of a message, and nobody else, in its thread. */
  reply(message: Message, content: Json, options?: CallOptions): Promise<Output<'message.send'>> {
    return this.send({ to: message.from, thread: message.thread, replyTo: message.id, content }, options);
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
    return this.#session.call('context.reset', { thread }, { signal, id, claim, ifUnchanged });
  }

  /** Copies something private to `shared` or to a team, and gives its name there. */
  share(what: Input<'context.share'>, options?: CallOptions): Promise<Output<'context.share'>> {
    return this.#session.call('context.share', what, options);
  }
}
