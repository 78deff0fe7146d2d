import * as decoding from 'lib0/decoding';
import * as Y from 'yjs';
import { CoslateError } from '../../shared/protocol/errors.js';
import { decodeWhole } from '../../shared/protocol/messages.js';
import { type Member, noSuchPartition } from '../../shared/protocol/names.js';
import { pack } from '../../shared/protocol/pack.js';
import { mergeUpdates } from '../../shared/protocol/updates.js';
import { type Caller, type Credential, canRead } from '../workspace/access.js';
import type { Push, Sender } from '../workspace/admission.js';
import { type AwarenessEntry, decodeAwareness, encodeAwareness, type Occupant } from '../workspace/awareness.js';
import type { Sealed } from '../workspace/contents.js';
import { isEarlierCopy } from '../workspace/generation-mark.js';
import { checkStateVector } from '../workspace/inspection.js';
import type { Workspace } from '../workspace/workspace.js';
import { Connection, type Socket } from './connection.js';

// The message types of y-websocket, then the kinds of sync message.
const SYNC = 0;
const AWARENESS = 1;
const QUERY_AWARENESS = 3;
const STEP_1 = 0;
const STEP_2 = 1;
const UPDATE = 2;

const EMPTY_STATE_VECTOR = Uint8Array.of(0);

/** y-websocket reconnects after 30 s without a message, and pings do not count. */
const HEARTBEAT = pack([AWARENESS, encodeAwareness([])]);

/** An update is framed once, however many clients get it. */
const updateFrames = new WeakMap<Uint8Array, Uint8Array>();

const startedAnew = (): CoslateError =>
  new CoslateError('stale', 'The partition was started anew. Start from a new Y.Doc.');

/** An unmodified y-websocket client, on one partition. */
export class StockConnection extends Connection implements Sender, Occupant {
  protected readonly heartbeat = HEARTBEAT;
  readonly #partition: string;
  readonly #epoch: string | undefined;
  #generation: number | undefined;
  #synced = false;
  /** Our step 1 is out. Its answer will hold whatever is dropped meanwhile for having a gap. */
  #asked = false;
  #frames: Uint8Array[] = [];
  #updates: Uint8Array[] = [];

  constructor(
    workspace: Workspace,
    socket: Socket,
    credential: Credential,
    partition: string,
    epoch: string | undefined,
  ) {
    super(workspace, socket, credential);
    this.#partition = partition;
    this.#epoch = epoch;
  }

  get writer(): Member | undefined {
    return this.caller;
  }

  accepted(): void {}

  refused(_push: Push, error: CoslateError): void {
    this.close(error);
  }

  showAwareness(_partition: string, entries: readonly AwarenessEntry[]): void {
    this.#send(pack([AWARENESS, encodeAwareness(entries)]));
  }

  protected begin(caller: Caller): void {
    if (this.#epoch !== undefined && this.#epoch !== this.workspace.epoch) {
      throw new CoslateError('stale', 'The workspace was created anew since this epoch. Start from a new Y.Doc.');
    }
    this.#generation = this.workspace.contents.directory.partitions.get(this.#partition)?.generation;
    this.#assertAccess(caller);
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
    if (type === QUERY_AWARENESS) this.aside(() => awareness.enter(this.#partition, this));
    else if (type === AWARENESS)
      this.aside((caller) => awareness.update(this.#partition, this, caller, decodeAwareness(payload)));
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

  #assertAccess(caller: Caller): void {
    const { directory } = this.workspace.contents;
    if (!canRead(directory, caller, this.#partition))
      throw new CoslateError('forbidden', noSuchPartition(this.#partition).message);
    if (directory.partitions.get(this.#partition)?.generation !== this.#generation) {
      throw startedAnew();
    }
  }

  #sync(stateVector: Uint8Array): void {
    if (isEarlierCopy(this.workspace.contents.directory, this.#partition, stateVector)) throw startedAnew();
    // Our step 1 goes first, so a client that has nothing answers with nothing, and the document need not be built.
    if (!this.#synced) this.#ask(stateVector[0] === 0 ? EMPTY_STATE_VECTOR : undefined);
    this.#send(pack([SYNC, STEP_2, this.workspace.contents.document(this.#partition).encode(stateVector)]));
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
    const update = mergeUpdates(this.#updates.splice(0));
    const frame = updateFrames.get(update) ?? pack([SYNC, UPDATE, update]);
    updateFrames.set(update, frame);
    this.#frames.push(frame);
  }
}
