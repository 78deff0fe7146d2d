import { CoslateError } from '../shared/base/errors.js';
import { assertJson, type Frozen, type Json } from '../shared/base/json.js';
import { type PartitionRef, partitionName } from '../shared/base/name-rule.js';
import { LEDGER, type Member, privatePartition, SHARED, teamPartition } from '../shared/base/names.js';
import { abortable } from '../shared/base/runtime.js';
import { Article } from '../shared/features/article/article.js';
import type { SectionStatus } from '../shared/features/article/machines.js';
import type { EventOf, MachineDefinition, StateOf } from '../shared/features/machines/definition.js';
import type { Message } from '../shared/features/messages/message.js';
import { Partition } from '../shared/features/partition.js';
import type { Changes } from '../shared/features/prompt/changes.js';
import type { RecalledKind, SearchHit } from '../shared/protocol/operations/search.js';
import type { Call, CallOptions, Input, Output } from '../shared/protocol/operations/table.js';
import type { MemberView } from '../shared/state/member-view.js';
import { rosterIn } from '../shared/state/roster.js';
import type { Source, Unsubscribe } from '../shared/state/source.js';
import { delegate } from './delegate.js';
import { sectionWork, type WorkHandler, type WorkOptions } from './features/article/section-work.js';
import { type DeclareOptions, type Machine, openMachine } from './features/machines/machine.js';
import { Inbox, type NewMessage } from './features/messages/inbox.js';
import { type OnceOptions, type OnceSelection, once, type Step } from './features/once/once.js';
import { OwnContext } from './features/own-context/own-context.js';
import { keepingUnseenTurns } from './features/own-context/replace.js';
import type { Context, ContextOptions } from './features/prompt/prompt.js';
import { Tasks } from './features/tasks/tasks.js';
import { Usage } from './features/usage/usage.js';
import { withPartitionNames } from './partition-names.js';
import { isThenable, type ReplicaEvents, type Status } from './replica/events.js';
import { Presence } from './replica/presence.js';
import { find, type Recalled, type RecallOptions, type SearchOptions, type SearchResults } from './replica/recall.js';
import type { Session } from './replica/session.js';
import { TempPartition } from './temp.js';
import type { Claim } from './work/claim.js';
import { type ClaimOptions, Claims } from './work/claims.js';
import { SourceWorker, type Worker } from './work/worker.js';
import { WORKSPACE_PARTS, type WorkspaceParts } from './workspace-parts.js';

// Gives `call` the types of the features' operations, in the built declarations too.
export type {} from '../shared/features/index.js';

export interface WaitOptions {
  /** Stops the waiting, which then rejects with `aborted`. */
  readonly signal?: AbortSignal | undefined;
}

type Truthy<T> = Exclude<T, false | 0 | '' | null | undefined>;

export interface Replica extends WorkspaceParts, OwnContext {}

/**
 * A member's live copy of all the partitions that it may read, from `connect`. Reads are local. A merging write, such
 * as `set` or `append`, shows at once and is saved in the background, also after a time offline. A method that gives a
 * promise usually asks the server.
 * @example
 * me.shared.list('findings').push('The cache is cold.');
 * me.shared.value('phase').subscribe((phase) => console.log(phase));
 * await me.saved();
 */
// biome-ignore lint/suspicious/noUnsafeDeclarationMerging: `delegate` adds the methods that the interface declares.
export class Replica {
  /** The workspace's name. */
  readonly workspace: string;
  /** The partition that every member reads, and that owners and editors write. */
  readonly shared: Partition;
  /** This member's own partition. No other member can read it. */
  readonly private: Partition;
  /** The partition with members, machine states and versions. All read it, and only the server writes it. */
  readonly ledger: Partition;
  /** Scratch state that never leaves this process. */
  readonly temp: TempPartition;
  /** The workspace's article: its outline, and each section's draft, research and feedback. */
  readonly article: Article;
  /** The workspace's board of tasks. */
  readonly tasks: Tasks;
  /** The messages that have reached this member. */
  readonly inbox: Inbox;
  /** Who is online, and what each is doing. */
  readonly presence: Presence;
  /** The tokens, cost and errors that members have recorded. */
  readonly usage: Usage;
  /** Runs any of the server's operations by name, such as `member.list`, after this replica's earlier writes. */
  readonly call: Call;
  readonly #session: Session;
  readonly #call: Call;
  readonly #claims: Claims;
  readonly #view: MemberView;
  readonly #parts: readonly object[];
  #closed: Promise<void> | undefined;

  static {
    delegate(Replica, [...WORKSPACE_PARTS, OwnContext], (me) => me.#parts);
  }

  /** @internal */
  constructor(session: Session, workspace: string) {
    const { mirrors } = session;
    const member = (): Member => session.member;
    const view: MemberView = { member, partitions: () => mirrors.names(), source: (name) => mirrors.get(name) };
    // The input keeps its type, which asks for names already.
    const call = keepingUnseenTurns(view, (name, input, options) =>
      session.call(name, withPartitionNames(name, input) as typeof input, options),
    );
    this.#session = session;
    this.#claims = new Claims(session);
    this.#view = view;
    this.#parts = [
      ...WORKSPACE_PARTS.map((Part) => new Part(call, member, session.runtime)),
      new OwnContext(view, call),
    ];
    Object.assign(this, ...this.#parts);
    this.workspace = workspace;
    this.call = this.#call = call;
    this.shared = this.partition(SHARED);
    this.private = this.partition(privatePartition(session.member.name));
    this.ledger = this.partition(LEDGER);
    this.temp = new TempPartition(session);
    this.article = new Article({ shared: mirrors.get(SHARED), ledger: mirrors.get(LEDGER), member });
    this.tasks = new Tasks(session, this.#claims);
    this.inbox = new Inbox(view, session);
    this.presence = new Presence(session);
    this.usage = new Usage(mirrors.get(LEDGER));
  }

  /** The member that the token belongs to. Its role changes when an owner changes it. */
  get member(): Member {
    return this.#session.member;
  }

  /**
   * What to call a member, such as a comment's author: its display name, or else the name itself. It works offline.
   * @example
   * for (const { author, text } of thread.comments) console.log(`${me.displayNameOf(author)}: ${text}`);
   */
  displayNameOf(name: string): string {
    return rosterIn(this.ledger).get(name)?.displayName ?? name;
  }

  /** Whether the replica is `connected`, `offline` or `closed`. `on('status')` reports changes. */
  get status(): Status {
    return this.#session.status;
  }

  /** Whether some merging write is not yet on the server's disk. */
  get hasUnsaved(): boolean {
    return this.#session.hasUnsaved;
  }

  /** The number of the latest commit that this replica holds. It holds all earlier ones too. */
  get revision(): number {
    return this.#session.head.revision;
  }

  /** An id that is new whenever the workspace is created or loaded. Compare revisions only within one epoch. */
  get epoch(): string {
    return this.#session.epoch;
  }

  /** The names of the partitions that this member may read. */
  get partitions(): readonly string[] {
    return Object.freeze(this.#session.mirrors.names());
  }

  /** A partition by its full name. Throws `not_found` if it is missing or this member may not read it. */
  partition(name: PartitionRef): Partition {
    const { mirrors } = this.#session;
    return new Partition(mirrors.get(partitionName(name)), () => mirrors.get(LEDGER));
  }

  /** @internal A partition as its handles see it. */
  source(name: string): Source {
    return this.#view.source(name);
  }

  /** @internal An empty partition under the server's present limits, on which writes can be tried first. */
  scratch(): Partition {
    return new TempPartition(this.#session);
  }

  /** A team's partition. Throws `not_found` unless this member may read it. */
  team(name: string): Partition {
    return this.partition(teamPartition(name));
  }

  /** Listens for `status`, `error` or `reset`, and gives a function that stops listening. */
  on<E extends keyof ReplicaEvents>(event: E, listener: (value: ReplicaEvents[E]) => void): Unsubscribe {
    return this.#session.events.on(event, listener);
  }

  /**
   * Makes the merging writes of `action` one commit, across partitions. There is no rollback: if it throws, the writes
   * before the throw are kept and committed together.
   */
  transact<T>(action: () => T extends PromiseLike<unknown> ? never : T): T {
    const refusal =
      'transact() takes a synchronous function, since writes after an await would miss the commit. Await first, then transact.';
    if (action.constructor.name === 'AsyncFunction') throw new CoslateError('invalid_input', refusal);
    const result = this.#session.transact(action);
    if (isThenable(result)) throw new CoslateError('invalid_input', refusal);
    return result;
  }

  /**
   * Resolves with the first truthy result of `condition`, which is tried now and after every change.
   * @example
   * const plan = await me.waitFor(() => me.shared.value('plan').get());
   */
  async waitFor<T>(condition: () => T, { signal }: WaitOptions = {}): Promise<Truthy<T>> {
    const session = this.#session;
    const attempt = (): Truthy<T> | undefined => {
      const result = condition();
      if (isThenable(result)) throw new CoslateError('invalid_input', 'waitFor() takes a synchronous condition.');
      if (!result && session.status === 'closed') session.assertOpen();
      // The test is what makes it truthy.
      return result ? (result as Truthy<T>) : undefined;
    };
    return (
      attempt() ??
      abortable(signal, 'the condition', (resolve, reject) =>
        session.notifier.watchAll(() => {
          try {
            const result = attempt();
            if (result) resolve(result);
          } catch (error) {
            reject(error);
          }
        }),
      )
    );
  }

  /**
   * Builds this member's prompt from what it may read, within a budget of tokens. It works offline.
   * @example
   * const { text } = await me.context({ maxTokens: 4000 });
   */
  async context(options: ContextOptions = {}): Promise<Context> {
    // Loaded on demand, so that a page which builds no prompt does not download them.
    const [{ buildContext }, { FEATURES }] = await Promise.all([
      import('./features/prompt/prompt.js'),
      import('../shared/features/index.js'),
    ]);
    return buildContext(FEATURES, this.#session, this.#view, options);
  }

  /** Says briefly what others have changed since a context, an earlier answer of this call, or a revision. */
  async changes(
    since: number | { readonly revision: number },
    { signal, ...options }: Omit<Input<'context.changes'>, 'since'> & Pick<CallOptions, 'signal'> = {},
  ): Promise<Changes & { readonly revision: number }> {
    const input = { ...options, since: typeof since === 'number' ? since : since?.revision };
    const { next, ...changes } = await this.#call('context.changes', input, { signal });
    return Object.freeze({ ...changes, revision: next });
  }

  /**
   * Sends a message to members, a team or everyone. Resolves once it is stored for every recipient, online or not.
   * @example
   * await me.send({ to: 'reviewer', content: 'The draft is ready.' });
   */
  async send(message: NewMessage, options?: CallOptions): Promise<Output<'message.send'>> {
    assertJson(message, 'message', this.#session.limits.valueDepth);
    return this.#session.call('message.send', message, options);
  }

  /**
   * Sends a message in the background, as a merging write is saved: `storage` keeps it, `saved` waits for it, and a
   * refusal is reported with its content. Until the server has stored it, it is in `inbox.queued`.
   */
  queueMessage(message: NewMessage): void {
    this.inbox.enqueue(message);
  }

  /** Answers the sender of a message, and nobody else, in its thread. */
  reply(message: Message, content: Json, options?: CallOptions): Promise<Output<'message.send'>> {
    return this.send({ to: message.from, thread: message.thread, replyTo: message.id, content }, options);
  }

  /**
   * Declares a state machine, which is harmless to repeat. Without a definition, it opens one that has been declared,
   * or throws `not_found`.
   * @example
   * const job = await me.machine('job', { initial: 'open', transitions: [{ event: 'end', from: 'open', to: 'done' }] });
   * await job.send('end');
   */
  machine<const D extends MachineDefinition>(
    name: string,
    definition?: D,
    options?: DeclareOptions<StateOf<D>>,
  ): Promise<Machine<StateOf<D>, EventOf<D>>> {
    return openMachine(this.#session, name, definition, options);
  }

  /**
   * Takes the sole right to some work, as a lease that is renewed until it is released. Gives null while any other call
   * holds the same name.
   */
  claim(name: string, options?: ClaimOptions): Promise<Claim | null> {
    return this.#claims.take(name, options);
  }

  /**
   * Starts a worker, which runs `handler` for each section that has one of these statuses, under the section's claim.
   * @example
   * const worker = me.work('drafting', async (section, { signal }) => {
   *   await section.draft.rewrite(() => write(section.title, signal));
   *   await section.send('submit');
   * });
   * await worker.stop();
   */
  work(status: SectionStatus | readonly SectionStatus[], handler: WorkHandler, options?: WorkOptions): Worker {
    const sections = sectionWork(this.#session, this.#claims, this.article, status, options?.when);
    return new SourceWorker(this.#session, sections, handler, options);
  }

  /**
   * Gives the result stored under `key`. If there is none, one caller runs `step` while the others wait for it.
   * @example
   * const summary = await me.once('summary', ({ signal }) => summarize(signal));
   */
  once<T>(key: string, step: Step<T>, options?: OnceOptions<T>): Promise<Frozen<T>> {
    return once(this.#session, this.#claims, key, step, options);
  }

  /**
   * Deletes stored results of `once`, and gives how many. Give a key, or `{ keys }`, `{ prefix }` or `{ all: true }`,
   * with `partition` if that is not `shared`. A step whose result is deleted runs again when it is next asked for.
   */
  async deleteOnce(which: string | OnceSelection, options?: CallOptions): Promise<number> {
    const { partition = SHARED, ...steps } = typeof which === 'string' ? { keys: [which] } : { ...which };
    return (await this.call('once.delete', { ...steps, partition: partitionName(partition) }, options)).deleted;
  }

  /** Resolves with the revision once all writes made so far are on disk. Rejects if one is refused. */
  saved({ signal }: WaitOptions = {}): Promise<number> {
    return this.#session.saved(signal);
  }

  /** Resolves with the revision once this replica holds every commit made before the call. */
  async refresh({ signal }: WaitOptions = {}): Promise<number> {
    return (await this.#session.call('workspace.head', {}, { signal })).revision;
  }

  /** Searches the notes, research and drafts that this member may read, its own latest writes included. */
  recall<Kind extends SearchHit['kind'] = RecalledKind>(
    query: string,
    options?: RecallOptions<Kind>,
  ): Promise<Recalled<Kind>> {
    return find(this.#session.call, 'memory.recall', query, options);
  }

  /**
   * Searches all that this member may read: documents, the article, tasks and notes. Each result says where its passage is.
   * @example
   * for (const { kind, path, line, text } of await me.search('launch date')) console.log(path ?? kind, line, text);
   */
  search(query: string, options?: SearchOptions): Promise<SearchResults> {
    return find(this.#session.call, 'search', query, options);
  }

  /** Saves, releases claims, then disconnects. After `timeoutMs` it gives up, and its error holds the unsaved writes. */
  close({ timeoutMs = 10_000 }: { readonly timeoutMs?: number } = {}): Promise<void> {
    if (this.#closed) return this.#closed.catch(() => {});
    this.#claims.close();
    this.#closed = this.#session.close(timeoutMs);
    return this.#closed;
  }
}
