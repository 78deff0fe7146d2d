import { CoslateError } from '../../shared/protocol/errors.js';
import { LEDGER, type Member, privatePartition, SHARED, teamPartition } from '../../shared/protocol/names.js';
import type { Call } from '../../shared/protocol/operations/table.js';
import { abortable } from '../../shared/protocol/runtime.js';
import type { Frozen } from '../../shared/state/json.js';
import { Partition } from '../../shared/state/partition.js';
import type { Unsubscribe } from '../../shared/state/source.js';
import { Article } from '../../shared/workflow/article/article.js';
import type { SectionStatus } from '../../shared/workflow/article/machines.js';
import type { EventOf, MachineDefinition, StateOf } from '../../shared/workflow/definition.js';
import { Participant } from '../context/participant.js';
import type { Claim } from '../workflow/claim.js';
import { type ClaimOptions, Claims } from '../workflow/claims.js';
import { type DeclareOptions, type Machine, openMachine } from '../workflow/machine.js';
import { type OnceOptions, once, type Step } from '../workflow/once.js';
import { Worker, type WorkHandler, type WorkOptions } from '../workflow/worker.js';
import { isThenable, type ReplicaEvents, type Status } from './events.js';
import { type Recalled, type RecallOptions, recall } from './recall.js';
import type { Session } from './session.js';
import { TempPartition } from './temp.js';

export interface WaitOptions {
  readonly signal?: AbortSignal | undefined;
}

type Truthy<T> = Exclude<T, false | 0 | '' | null | undefined>;

/** A member's live copy of all the partitions that it may read. */
export class Replica extends Participant {
  readonly workspace: string;
  readonly shared: Partition;
  readonly private: Partition;
  /** Members, machine states and versions. Only the server writes it. */
  readonly ledger: Partition;
  readonly temp: TempPartition;
  readonly article: Article;
  /** Runs any operation of the table, after this replica's earlier writes. */
  readonly call: Call;
  readonly #session: Session;
  readonly #claims: Claims;
  #closed: Promise<void> | undefined;

  /** @internal */
  constructor(session: Session, workspace: string) {
    super(session);
    this.#session = session;
    this.#claims = new Claims(session);
    this.workspace = workspace;
    this.call = session.call;
    this.shared = this.partition(SHARED);
    this.private = this.partition(privatePartition(session.member.name));
    this.ledger = this.partition(LEDGER);
    this.temp = new TempPartition(session);
    const { mirrors } = session;
    this.article = new Article({
      shared: mirrors.get(SHARED),
      ledger: mirrors.get(LEDGER),
      member: () => session.member,
    });
  }

  /** Who the token says this is. The role follows changes. */
  get member(): Member {
    return this.#session.member;
  }

  get status(): Status {
    return this.#session.status;
  }

  /** Whether some merging write is not yet on the server's disk. */
  get hasUnsaved(): boolean {
    return this.#session.hasUnsaved;
  }

  /** This replica holds every commit up to this one. */
  get revision(): number {
    return this.#session.head.revision;
  }

  /** New whenever the workspace is created or loaded. */
  get epoch(): string {
    return this.#session.epoch;
  }

  /** The names of the partitions that this member may read. */
  get partitions(): readonly string[] {
    return Object.freeze(this.#session.mirrors.names());
  }

  /** A partition by its full name. Throws if it is missing or this member may not read it. */
  partition(name: string): Partition {
    return new Partition(this.#session.mirrors.get(name));
  }

  /** @internal An empty partition under the server's present limits, on which writes can be tried first. */
  scratch(): Partition {
    return new TempPartition(this.#session);
  }

  team(name: string): Partition {
    return this.partition(teamPartition(name));
  }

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

  /** Resolves with the first truthy result of `condition`, which is tried now and after every change. */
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

  /** Declares a machine, which is harmless to repeat. Without a definition, it opens one that has been declared. */
  machine<const D extends MachineDefinition>(
    name: string,
    definition?: D,
    options?: DeclareOptions<StateOf<D>>,
  ): Promise<Machine<StateOf<D>, EventOf<D>>> {
    return openMachine(this.#session, name, definition, options);
  }

  /** Takes a claim, which is renewed until it is released. Gives null while any other call holds it. */
  claim(name: string, options?: ClaimOptions): Promise<Claim | null> {
    return this.#claims.take(name, options);
  }

  /** Runs `handler` for each section that has one of these statuses, under the section's claim. */
  work(status: SectionStatus | readonly SectionStatus[], handler: WorkHandler, options?: WorkOptions): Worker {
    return new Worker(
      { session: this.#session, claims: this.#claims, article: this.article },
      status,
      handler,
      options,
    );
  }

  /** Gives the result stored under `key`. If there is none, one caller runs `step` while the others wait for it. */
  once<T>(key: string, step: Step<T>, options?: OnceOptions<T>): Promise<Frozen<T>> {
    return once(this.#session, this.#claims, key, step, options);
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
  recall(query: string, options?: RecallOptions): Promise<Recalled> {
    return recall(this.#session.call, query, options);
  }

  /** Saves, releases claims, then disconnects. After `timeoutMs` it gives up, and its error holds the unsaved writes. */
  close({ timeoutMs = 10_000 }: { readonly timeoutMs?: number } = {}): Promise<void> {
    if (this.#closed) return this.#closed.catch(() => {});
    this.#claims.close();
    this.#closed = this.#session.close(timeoutMs);
    return this.#closed;
  }
}
