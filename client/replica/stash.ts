import * as Y from 'yjs';
import { CoslateError, messageOf } from '../../shared/protocol/errors.js';
import { assertKnownFormat } from '../../shared/protocol/format.js';
import {
  type Access,
  type Change,
  decodeServerFrame,
  encodeMessage,
  type Welcome,
} from '../../shared/protocol/messages.js';
import { randomId } from '../../shared/protocol/runtime.js';
import type { LocalUpdate } from './mirror.js';
import type { Outbox } from './outbox.js';
import type { Session } from './session.js';

/** Where a replica keeps its state and its unsaved writes between runs. Replicas of one member may share one. */
export interface ReplicaStorage {
  /** All records, as of one moment. */
  read(): Promise<ReadonlyMap<string, Uint8Array>>;
  /** Sets records, or with `undefined` deletes them: all or nothing, and in the order of the calls. */
  write(changes: ReadonlyMap<string, Uint8Array | undefined>): Promise<void>;
  clear(): Promise<void>;
}

/** Every key starts with the format of its record. */
const FORMAT = 1;
const STATE = `v${FORMAT}/state`;
/** Followed by `<order>/<push>`. An order is above that of every write which its writer had seen. */
const WRITE = `v${FORMAT}/write/`;
const MIN_COPY_DELAY_MS = 2000;
/** A copy costs time in proportion to its size, so a larger one is made less often. */
const COPY_BYTES_PER_MS = 100;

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
export class Stash {
  readonly #storage: ReplicaStorage;
  readonly #session: Session;
  readonly #outbox: Outbox;
  readonly #id: string;
  readonly #kept = new Map<LocalUpdate, { key: string; scope: string }>();
  readonly #due = new Map<string, Uint8Array | undefined>();
  /** Set from a failed write until all is stored again. It holds the keys that are still to be deleted. */
  #repair: ReadonlySet<string> | undefined;
  /** The repair that the next flush makes. */
  #repairDue: ReadonlySet<string> | undefined;
  #order = 0;
  #copyBytes = 0;
  #cancelCopy: (() => void) | undefined;
  #written: Promise<unknown> = Promise.resolve();
  #ended = false;
  #failureHeard = false;
  #failureLogged = false;

  constructor(storage: ReplicaStorage, session: Session, outbox: Outbox) {
    this.#storage = storage;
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
    const records = await this.#storage.read().catch((cause) => this.#fail(cause));
    for (const key of records?.keys() ?? [])
      assertKnownFormat("The replica's storage", Number(/^v(\d+)\//.exec(key)?.[1] ?? 0), FORMAT);
    const pushes = new Map<string, LocalUpdate[]>();
    let state: Welcome | undefined;
    for (const [key, record] of [...(records ?? [])].sort(([a], [b]) => (a < b ? -1 : 1))) {
      try {
        if (key === STATE) state = decodeServerFrame(record).find((message) => message.type === 'welcome');
        if (!key.startsWith(WRITE)) continue;
        const [order = '', push = ''] = key.slice(WRITE.length).split('/');
        const { scope, ...stored } = JSON.parse(new TextDecoder().decode(record));
        const update: LocalUpdate = { ...stored, bytes: Uint8Array.from(stored.bytes) };
        Y.decodeUpdate(update.bytes);
        this.#order = Number(order);
        this.#kept.set(update, { key, scope });
        pushes.set(push, [...(pushes.get(push) ?? []), update]);
      } catch (cause) {
        this.#set(key, undefined);
        this.#fail(cause);
      }
    }
    for (const updates of pushes.values())
      this.#outbox.group(() => {
        for (const update of updates) this.#outbox.addUpdate(update);
      });
    return state;
  }

  /** Whether a write was made in this epoch, by this member, on a generation that still stands. */
  belongs(update: LocalUpdate, epoch: string, { member, partitions }: Access): boolean {
    return (
      this.#kept.get(update)?.scope === scopeOf(epoch, member.name) &&
      partitions.some(({ name, generation }) => name === update.partition && generation === update.generation)
    );
  }

  /** Refuses the writes that must not merge into this workspace. */
  refuseForeign(epoch: string, access: Access): void {
    this.#outbox.refuse(
      (_seq, updates) => !updates.every((update) => this.belongs(update, epoch, access)),
      new CoslateError(
        'stale',
        'The stored writes were made by another member, or before the workspace was created again. Make them again.',
      ),
    );
  }

  /** Call it right after the update has joined the outbox. */
  add(update: LocalUpdate): void {
    const scope = scopeOf(this.#session.epoch, this.#session.member.name);
    const key = `${WRITE}${String(++this.#order).padStart(12, '0')}/${this.#id}-${this.#outbox.lastSeq}`;
    this.#kept.set(update, { key, scope });
    this.#set(key, encodeWrite(update, scope));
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
    if (lost) this.#written = this.#storage.clear().catch((cause) => this.#fail(cause));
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
        authors: [...mirror.doc.store.clients.keys()].map((client) => [client, mirror.authorOf(client)]),
        bytes: Y.encodeStateAsUpdate(mirror.doc),
      }),
    );
    const access = {
      member,
      partitions: held.map(({ name, generation, writable }) => ({ name, generation, writable })),
    };
    const copy = encodeMessage({ type: 'welcome', head, epoch, client: 0, saved: 0, limits, access, parts });
    this.#copyBytes = copy.length;
    this.#set(STATE, copy);
    if (!this.#repair) return;
    for (const key of this.#repair) this.#set(key, undefined);
    for (const [update, { key, scope }] of this.#kept) this.#set(key, encodeWrite(update, scope));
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
    this.#written = this.#storage.write(changes).then(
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
