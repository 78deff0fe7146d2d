import * as Y from 'yjs';
import { assertKnownFormat, CoslateError, messageOf } from '../../shared/base/errors.js';
import type { Member } from '../../shared/base/names.js';
import { type Runtime, randomId } from '../../shared/base/runtime.js';
import {
  type Access,
  type Change,
  decodeServerFrame,
  encodeMessage,
  type Welcome,
} from '../../shared/protocol/messages.js';
import { addressesIn } from '../../shared/yjs/rebase/update-rebaser.js';
import { structsByClient } from '../../shared/yjs/structs.js';
import type { Events, Status } from './events.js';
import type { LocalUpdate, Mirror } from './mirror.js';
import type { Notifier } from './notifier.js';
import type { Outbox } from './outbox.js';
import type { QueuedWrite } from './queued-writes.js';

/**
 * Where a replica keeps its state and its unsaved writes between runs: records of bytes, by key. Pass one to `connect`
 * as `storage`. Replicas of one member may share one.
 */
export interface ReplicaStorage {
  /** Gives all records, as they were at one moment. */
  read(): Promise<ReadonlyMap<string, Uint8Array>>;
  /** Sets records, or with `undefined` deletes them: all or nothing, and in the order of the calls. */
  write(changes: ReadonlyMap<string, Uint8Array | undefined>): Promise<void>;
  /** Deletes all records. The replica calls it when its member has lost access. */
  clear(): Promise<void>;
  /**
   * Tells of each `write` made through another object for the same records, with true for a key that was set and false
   * for one that was deleted. Gives a function that stops it. Without this, a replica looks for the unsaved writes of
   * others only when it connects.
   */
  subscribe?(listener: (changes: ReadonlyMap<string, boolean>) => void): () => void;
}

type StoredRecord = readonly [key: string, record: Uint8Array];

interface Taken {
  readonly updates: readonly LocalUpdate[];
  readonly queued: readonly QueuedWrite[];
}

/** What is needed of the session that is kept in storage. */
interface StoredSession extends Pick<Welcome, 'head' | 'epoch' | 'limits'> {
  readonly runtime: Runtime;
  readonly events: Events;
  readonly notifier: Notifier;
  readonly mirrors: { get(name: string): Mirror; held(): Mirror[] };
  readonly member: Member;
  readonly status: Status;
}

/** Every key starts with the format of its record. */
const FORMAT = 1;
const STATE = `v${FORMAT}/state`;
/** Followed by `<order>/<push>`. An order is above that of every write which its writer had seen. */
const WRITE = `v${FORMAT}/write/`;
/** Followed by `<order>/<id>`. */
const QUEUED = `v${FORMAT}/queued/`;
const MIN_COPY_DELAY_MS = 2000;
/** A copy costs time in proportion to its size, so a larger one is made less often. */
const COPY_BYTES_PER_MS = 100;

export const isWriteKey = (key: string): boolean => key.startsWith(WRITE) || key.startsWith(QUEUED);
const scopeOf = (epoch: string, member: string): string => `${epoch}/${member}`;

function encodeWrite({ bytes, ...update }: LocalUpdate, scope: string): Uint8Array {
  return new TextEncoder().encode(JSON.stringify({ scope, ...update, bytes: [...bytes] }));
}

/**
 * Keeps a replica in storage: each unsaved write at once, and a copy of the state now and then.
 *
 * A replica takes over every write that it finds, even those of one that still runs, since an update that arrives twice
 * counts once. The copy serves only until the first welcome, which replaces it whole, so a stale one does no harm.
 */
export class Persistence {
  readonly storage: ReplicaStorage;
  readonly #session: StoredSession;
  readonly #outbox: Outbox;
  readonly #id: string;
  readonly #kept = new Map<LocalUpdate, { key: string; scope: string }>();
  /** By id. */
  readonly #queued = new Map<string, { key: string; scope: string; queued: QueuedWrite }>();
  readonly #due = new Map<string, Uint8Array | undefined>();
  /** Set from a failed write until all is stored again. It holds the keys that are still to be deleted. */
  #repair: ReadonlySet<string> | undefined;
  /** The repair that the next flush makes. */
  #repairDue: ReadonlySet<string> | undefined;
  /** The state that was found in storage, until the first welcome has been applied. */
  #found: Welcome | undefined;
  #order = 0;
  #copyBytes = 0;
  #cancelCopy: (() => void) | undefined;
  #written: Promise<unknown> = Promise.resolve();
  #ended = false;
  #failureHeard = false;
  #failureLogged = false;

  constructor(storage: ReplicaStorage, session: StoredSession, outbox: Outbox) {
    this.storage = storage;
    this.#session = session;
    this.#outbox = outbox;
    this.#id = randomId(session.runtime, 8);
    session.notifier.watchAll(() => this.#copyLater());
    // Writes made offline build on all that was received, so that must be in the copy.
    session.events.on('status', (status) => status !== 'closed' && this.#copy());
  }

  /**
   * Queues the stored writes, and gives the stored state. Storage that cannot be read counts as empty. That of a later
   * release is refused, since it may hold unsaved writes that this one would neither show nor send.
   */
  async load(): Promise<Welcome | undefined> {
    const records = await this.storage.read().catch((cause) => this.#fail(cause));
    for (const key of records?.keys() ?? [])
      assertKnownFormat("The replica's storage", Number(/^v(\d+)\//.exec(key)?.[1] ?? 0), FORMAT);
    const state = records?.get(STATE);
    this.#take([...(records ?? [])], () => true);
    if (state)
      this.#parsing(STATE, () => {
        this.#found = decodeServerFrame(state).find((message) => message.type === 'welcome');
      });
    return this.#found;
  }

  /** The keys of the records that this replica looks after. */
  keys(): Set<string> {
    const kept = [...this.#kept.values(), ...this.#queued.values()].map(({ key }) => key);
    return new Set([...kept, ...this.#due.keys(), ...(this.#repair ?? [])]);
  }

  /** Takes over the writes among these records that are new to it, if they are this member's and of this epoch. */
  adopt(records: readonly StoredRecord[]): Taken {
    const [own, ours] = [this.keys(), scopeOf(this.#session.epoch, this.#session.member.name)];
    return this.#take(
      records.filter(([key]) => !own.has(key)),
      (scope) => scope === ours,
    );
  }

  /** Puts the updates in the outbox, in their order and their pushes. */
  #take(records: readonly StoredRecord[], wanted: (scope: string) => boolean): Taken {
    const pushes = new Map<string, LocalUpdate[]>();
    const queued: QueuedWrite[] = [];
    for (const [key, record] of records.filter(([key]) => isWriteKey(key)).sort(([a], [b]) => (a < b ? -1 : 1))) {
      this.#parsing(key, () => {
        const [, , order = '', push = ''] = key.split('/');
        const { scope, ...stored } = JSON.parse(new TextDecoder().decode(record));
        if (!wanted(scope)) return;
        if (key.startsWith(QUEUED)) {
          this.#queued.set(stored.queued.id, { key, scope, queued: stored.queued });
          queued.push(stored.queued);
        } else {
          const update: LocalUpdate = { ...stored, bytes: Uint8Array.from(stored.bytes) };
          Y.decodeUpdate(update.bytes);
          this.#kept.set(update, { key, scope });
          if (!pushes.get(push)?.push(update)) pushes.set(push, [update]);
        }
        this.#order = Math.max(this.#order, Number(order));
      });
    }
    for (const updates of pushes.values())
      this.#outbox.group(() => {
        for (const update of updates) this.#outbox.addUpdate(update);
      });
    return { updates: [...pushes.values()].flat(), queued };
  }

  /** A damaged record is reported and dropped. */
  #parsing(key: string, parse: () => void): void {
    try {
      parse();
    } catch (cause) {
      this.#set(key, undefined);
      this.#fail(cause);
    }
  }

  /** A partition as it was found in storage, if that was in this workspace and generation. */
  storedCopy(partition: string, generation: number): Uint8Array | undefined {
    const { epoch, access, parts } = this.#found ?? {};
    const fits = access?.partitions.some((one) => one.name === partition && one.generation === generation);
    return fits && epoch === this.#session.epoch ? parts?.find((one) => one.partition === partition)?.bytes : undefined;
  }

  /** Whether a write was made in the session's epoch and by its member. */
  isOurs(update: LocalUpdate): boolean {
    return this.#kept.get(update)?.scope === scopeOf(this.#session.epoch, this.#session.member.name);
  }

  /** Refuses the writes that must not merge into this workspace. */
  refuseForeign(epoch: string, { member }: Access): void {
    const error = new CoslateError(
      'stale',
      'The stored writes were made by another member, or before the workspace was created again. Make them again.',
    );
    this.#outbox.strand((update) =>
      this.#kept.get(update)?.scope === scopeOf(epoch, member.name) ? undefined : error,
    );
  }

  /** Call it right after the update has joined the outbox. */
  add(update: LocalUpdate): void {
    const scope = scopeOf(this.#session.epoch, this.#session.member.name);
    const key = `${WRITE}${String(++this.#order).padStart(12, '0')}/${this.#id}-${this.#outbox.lastSeq}`;
    this.#kept.set(update, { key, scope });
    this.replace(update, this.#session.mirrors.get(update.partition).doc);
  }

  /** The queued writes that were found, oldest first. Those of another member or epoch are not this replica's to send. */
  takeQueued(): QueuedWrite[] {
    const ours = scopeOf(this.#session.epoch, this.#session.member.name);
    return [...this.#queued.values()].flatMap(({ scope, queued }) => (scope === ours ? queued : []));
  }

  /** Stores a queued write for as long as it waits. */
  keepQueued(queued: QueuedWrite, waits: boolean): void {
    const {
      scope = scopeOf(this.#session.epoch, this.#session.member.name),
      key = `${QUEUED}${String(++this.#order).padStart(12, '0')}/${queued.id}`,
    } = this.#queued.get(queued.id) ?? {};
    if (waits) this.#queued.set(queued.id, { key, scope, queued });
    else this.#queued.delete(queued.id);
    this.#set(key, waits ? new TextEncoder().encode(JSON.stringify({ scope, queued })) : undefined);
  }

  /** Stores a write as it is now. `doc` holds it. */
  replace(update: LocalUpdate, doc: Y.Doc): void {
    const kept = this.#kept.get(update);
    if (!kept) return;
    update.addresses = addressesIn(update.bytes, doc);
    this.#set(kept.key, encodeWrite(update, kept.scope));
  }

  /** Forgets the writes that have left the outbox. After a change of access, the copy is renewed too. */
  follow(accessChanged: boolean): void {
    if (this.#ended) return;
    const waiting = new Set(this.#kept.size > 0 ? this.#outbox.updates() : []);
    for (const [update, { key }] of this.#kept) {
      if (waiting.has(update)) continue;
      this.#kept.delete(update);
      this.#set(key, undefined);
    }
    if (this.#session.status === 'connected') this.#found = undefined;
    if (accessChanged) this.#copy();
  }

  /** Keeps everything for the next replica, unless the member has lost its access. */
  end(reason: CoslateError): void {
    if (this.#ended) return;
    const lost = ['unauthorized', 'forbidden', 'not_found', 'stale'].includes(reason.code);
    if (lost) this.#due.clear();
    else this.#copy();
    this.#flush();
    this.#ended = true;
    this.#cancelCopy?.();
    if (lost) this.#written = this.storage.clear().catch((cause) => this.#fail(cause));
  }

  /** Resolves once storage has taken all that it was given. */
  async written(): Promise<void> {
    await this.#written;
  }

  #copyLater(): void {
    if (this.#ended) return;
    const delayMs = Math.max(MIN_COPY_DELAY_MS, this.#copyBytes / COPY_BYTES_PER_MS);
    this.#cancelCopy ??= this.#session.runtime.after(delayMs, () => this.#copy());
  }

  /** The copy has the form of a welcome that holds every partition whole. */
  #copy(): void {
    this.#cancelCopy?.();
    this.#cancelCopy = undefined;
    const { head, epoch, limits, member, mirrors } = this.#session;
    const held = mirrors.held();
    if (held.length === 0) return;
    const parts = held.map(
      (mirror): Change => ({
        partition: mirror.name,
        authors: [...structsByClient(mirror.doc).keys()].map((client) => [client, mirror.authorOf(client)]),
        bytes: Y.encodeStateAsUpdate(mirror.doc),
      }),
    );
    const access = {
      member,
      partitions: held.map(({ name, generation, began, writable }) => ({ name, generation, began, writable })),
    };
    const copy = encodeMessage({ type: 'welcome', head, epoch, client: 0, saved: 0, limits, access, parts });
    this.#copyBytes = copy.length;
    this.#set(STATE, copy);
    if (!this.#repair) return;
    for (const key of this.#repair) this.#set(key, undefined);
    for (const [update, { key, scope }] of this.#kept) this.#set(key, encodeWrite(update, scope));
    for (const { queued } of this.#queued.values()) this.keepQueued(queued, true);
    this.#repairDue = this.#repair;
  }

  #set(key: string, record: Uint8Array | undefined): void {
    if (this.#ended) return;
    if (this.#due.size === 0) this.#session.runtime.soon(() => this.#flush());
    this.#due.set(key, record);
  }

  #flush(): void {
    if (this.#due.size === 0) return;
    const [changes, repair] = [new Map(this.#due), this.#repairDue];
    this.#due.clear();
    this.#repairDue = undefined;
    this.#written = this.storage.write(changes).then(
      () => {
        if (this.#repair === repair) this.#repair = undefined;
      },
      (cause) => {
        this.#missed(changes);
        this.#fail(cause);
      },
    );
  }

  /** Later writes build on those that storage lacks, so a copy brings them all: one at once, then each until one lands. */
  #missed(changes: ReadonlyMap<string, Uint8Array | undefined>): void {
    const first = !this.#repair;
    const undeleted = [...changes].flatMap(([key, record]) => (record || key === STATE ? [] : key));
    this.#repair = new Set([...(this.#repair ?? []), ...undeleted]);
    if (first && !this.#ended) this.#copy();
  }

  #fail(cause: unknown): undefined {
    const message = `This replica's storage failed: ${messageOf(cause)}. Until that works again, unsaved writes last only while the replica runs.`;
    const error = new CoslateError('storage_failed', message, { cause });
    this.#failureHeard ||= this.#session.events.emit('error', error);
    // Nobody can listen yet while `connect` reads the storage.
    if (!this.#failureHeard && !this.#failureLogged) console.error('coslate:', error);
    this.#failureLogged = true;
  }
}
