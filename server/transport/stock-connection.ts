import * as decoding from 'lib0/decoding';
import * as Y from 'yjs';
import { CoslateError } from '../../shared/base/errors.js';
import { type Member, noSuchPartition } from '../../shared/base/names.js';
import { Pace } from '../../shared/base/slices.js';
import { type AwarenessEntry, decodeWhole, type StampedAwareness } from '../../shared/protocol/messages.js';
import { pack, pooled } from '../../shared/protocol/pack.js';
import { mergeUpdates } from '../../shared/yjs/updates.js';
import { type Caller, type Credential, canRead } from '../engine/admission/access.js';
import { decodeAwareness, encodeAwareness, type Occupant } from '../engine/admission/awareness.js';
import { checkStateVector } from '../engine/admission/inspection.js';
import type { Push, Sender } from '../engine/admission/push.js';
import type { Sealed } from '../engine/contents/contents.js';
import type { Directory } from '../engine/contents/directory.js';
import { isEarlierCopy, predatesCompaction, toldGeneration } from '../engine/contents/generations.js';
import type { Workspace } from '../engine/workspace.js';
import { Connection, type Socket, type Transport } from './connection.js';
import { withTrueLabel } from './stock-awareness.js';

// The message types of y-websocket, then the kinds of sync message.
const SYNC = 0;
const AWARENESS = 1;
const QUERY_AWARENESS = 3;
const STEP_1 = 0;
const STEP_2 = 1;
const UPDATE = 2;

const EMPTY_STATE_VECTOR = Uint8Array.of(0);

const awarenessFrame = (entries: readonly AwarenessEntry[]): Uint8Array => pack([AWARENESS, encodeAwareness(entries)]);

const labelledFrame = (entries: readonly StampedAwareness[], directory: Directory): Uint8Array =>
  awarenessFrame(entries.map((entry) => withTrueLabel(directory, entry)));

/** y-websocket reconnects after 30 s without a message, and pings do not count. */
const HEARTBEAT = awarenessFrame([]);

const updateFrame = (update: Uint8Array): Uint8Array => pack([SYNC, UPDATE, update], pooled);

const startedAnew = (): CoslateError =>
  new CoslateError('stale', 'The partition was started anew. Start from a new Y.Doc.');

const compacted = (): CoslateError =>
  new CoslateError('stale', 'The partition was full, and was compacted. Start from a new Y.Doc.');

export type Address = { readonly partition: string; readonly epoch?: string | undefined };

/** An unmodified y-websocket client, on one partition. */
export class StockConnection extends Connection implements Sender, Occupant {
  protected readonly heartbeat = HEARTBEAT;
  readonly #partition: string;
  readonly #epoch: string | undefined;
  #generation: number | undefined;
  /** The generation as of its sync, which a compaction changes too. */
  #told: number | undefined;
  #synced = false;
  #announced = false;
  /** Our step 1 is out. Its answer will hold whatever is dropped meanwhile for having a gap. */
  #asked = false;
  #frames: Uint8Array[] = [];
  #updates: Uint8Array[] = [];

  constructor(transport: Transport, workspace: Workspace, socket: Socket, credential: Credential, address: Address) {
    super(transport, workspace, socket, credential);
    this.#partition = address.partition;
    this.#epoch = address.epoch;
  }

  get writer(): Member | undefined {
    return this.caller;
  }

  accepted(): void {}

  refused(_push: Push, error: CoslateError): void {
    this.close(error);
  }

  showAwareness(_partition: string, entries: readonly StampedAwareness[]): void {
    this.#send(this.transport.frames.get(labelledFrame, entries, this.workspace.contents.directory));
  }

  /** A client that hears its own state under a later clock takes that clock, and sends the state again. */
  askToRenew(_partition: string, { client, clock, state }: AwarenessEntry): void {
    this.#send(awarenessFrame([{ client, clock: clock + 1, state }]));
  }

  protected begin(caller: Caller): void {
    if (this.#epoch !== undefined && this.#epoch !== this.workspace.epoch) {
      throw new CoslateError('stale', 'The workspace was created anew since this epoch. Start from a new Y.Doc.');
    }
    this.#generation = this.workspace.contents.directory.partitions.get(this.#partition)?.generation;
    this.#assertAccess(caller);
    this.workspace.stockCopies.add(this.#partition);
    this.workspace.awareness.enter(this.#partition, this);
  }

  protected read(frame: Uint8Array): number {
    const { type, step, payload } = decodeWhole(frame, 'y-websocket message', (decoder) => {
      const type = decoding.readVarUint(decoder);
      if (type !== SYNC && type !== AWARENESS && type !== QUERY_AWARENESS)
        throw new Error(`unknown message type ${type}`);
      const step = type === SYNC ? decoding.readVarUint(decoder) : undefined;
      if (step !== undefined && step > UPDATE) throw new Error(`unknown sync message ${step}`);
      return { type, step, payload: type === QUERY_AWARENESS ? frame : decoding.readVarUint8Array(decoder) };
    });
    const { awareness } = this.workspace;
    if (type === QUERY_AWARENESS) this.atEndOfTick(() => awareness.enter(this.#partition, this));
    else if (type === AWARENESS)
      this.atEndOfTick((caller) =>
        this.#announce(caller, decodeAwareness(payload, this.workspace.environment.limits.awarenessBytes)),
      );
    else if (step === STEP_1) this.inLoop(() => this.#sync(checkStateVector(payload)), false);
    else this.#push(payload, step === STEP_2);
    return 1;
  }

  protected show({ accessChanged, changes }: Sealed, caller: Caller): void {
    if (accessChanged) this.#assertAccess(caller);
    const change = changes.find(({ partition }) => partition === this.#partition);
    if (change && this.#synced) this.#updates.push(change.bytes);
  }

  protected drain(): Uint8Array[] {
    this.#frameUpdates();
    return this.#frames.splice(0);
  }

  protected leave(): void {
    this.workspace.awareness.leave(this.#partition, this);
  }

  protected farewell(): undefined {}

  #announce(caller: Caller, entries: readonly AwarenessEntry[]): void {
    const { awareness } = this.workspace;
    if (this.#announced) awareness.update(this.#partition, this, caller, entries);
    else awareness.arrive(this.#partition, this, caller, entries);
    this.#announced = true;
  }

  #assertAccess(caller: Caller): void {
    const { directory } = this.workspace.contents;
    if (!canRead(directory, caller, this.#partition))
      throw new CoslateError('forbidden', noSuchPartition(this.#partition).message);
    if (directory.partitions.get(this.#partition)?.generation !== this.#generation) throw startedAnew();
    if (this.#synced && toldGeneration(directory, this.#partition) !== this.#told) throw compacted();
  }

  async #sync(stateVector: Uint8Array): Promise<void> {
    if (isEarlierCopy(this.workspace.contents.directory, this.#partition, stateVector)) throw startedAnew();
    const { contents, environment } = this.workspace;
    if (predatesCompaction(contents.directory, this.#partition, stateVector)) throw compacted();
    this.workspace.stockCopies.add(this.#partition);
    await this.workspace.shareStockCopies();
    this.#told = toldGeneration(contents.directory, this.#partition);
    const lacking = await new Pace(environment.runtime).run(contents.document(this.#partition).encoding(stateVector));
    // Our step 1 goes first, so a client that has nothing answers with nothing, and the document need not be built.
    if (!this.#synced) this.#ask(stateVector[0] === 0 ? EMPTY_STATE_VECTOR : undefined);
    this.#send(pack([SYNC, STEP_2, lacking]));
    this.#synced = true;
  }

  #ask(stateVector = Y.encodeStateVector(this.workspace.contents.document(this.#partition).doc)): void {
    this.#asked = true;
    this.#send(pack([SYNC, STEP_1, stateVector]));
  }

  readonly #onGap = (): void => {
    if (!this.#asked) this.#ask();
  };

  #push(bytes: Uint8Array, isAnswer: boolean): void {
    if (isAnswer) this.#asked = false;
    if (bytes.length === 2 && bytes[0] === 0 && bytes[1] === 0) return;
    // An answer holds all that the client has, so asking again could not fill a gap in it.
    this.workspace.push({
      sender: this,
      seq: 0,
      parts: [{ partition: this.#partition, bytes }],
      onGap: isAnswer ? undefined : this.#onGap,
    });
  }

  #send(frame: Uint8Array): void {
    this.#frameUpdates();
    this.#frames.push(this.counted(frame));
  }

  #frameUpdates(): void {
    if (this.#updates.length === 0) return;
    this.#frames.push(this.transport.frames.get(updateFrame, mergeUpdates(this.#updates.splice(0))));
  }
}
