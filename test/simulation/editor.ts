import * as decoding from 'lib0/decoding';
import * as encoding from 'lib0/encoding';
import * as sync from 'y-protocols/sync';
import * as Y from 'yjs';
import type { ClientSocket } from '../../client/replica/dial.js';
import type { Replica } from '../../client/replica.js';
import { isFinalClose } from '../../shared/protocol/messages.js';
import { Process } from './clock.js';
import type { Mark } from './marks.js';
import type { World } from './world.js';

const SYNC = 0;

/** A stock Yjs client on one partition. It speaks as y-websocket does, whose own timers cannot be replaced. */
export class Editor {
  readonly doc = new Y.Doc({ guid: 'editor' });
  readonly process: Process;
  readonly member: string;
  readonly partition: string;
  /** Its document holds a write that the server will never take. */
  spoiled = false;
  readonly #world: World;
  readonly #written: Mark[] = [];
  #wire: ClientSocket | undefined;

  constructor(world: World, member: string, partition: string) {
    this.#world = world;
    this.member = member;
    this.partition = partition;
    this.process = new Process(world.clock, world.random);
    this.doc.clientID = world.random.uint32();
    this.doc.on('update', (update, origin) => origin !== this && this.#send((out) => sync.writeUpdate(out, update)));
    this.process.atExit(() => {
      for (const mark of this.#written) mark.forfeit = true;
    });
    this.#connect(world.tokens.get(member) ?? '');
  }

  write(): Mark {
    const mark = this.#world.model.marks.make(this.member, 'item', this.partition);
    this.#written.push(mark);
    this.doc.getArray('list:log').push([JSON.stringify({ mark: mark.text })]);
    return mark;
  }

  /** Types a few tokens, each as an update of its own. */
  type(): void {
    const notes = this.doc.getText('text:notes');
    for (let left = 2 + this.#world.random.below(4); left > 0; left--) {
      const mark = this.#world.model.marks.make(this.member, 'text', this.partition);
      this.#written.push(mark);
      notes.insert(notes.length, `${mark.text} é.\n`);
    }
  }

  /** Writes under a client id of another member's, which the server must refuse, and then quits. */
  writeAs({ shared, member: { name }, revision }: Replica): void {
    this.doc.clientID = shared.doc.clientID;
    this.write().impersonates = { name, record: this.#world.model.moments[revision]?.members.get(name) };
    for (const mark of this.#written) mark.forfeit = true;
    this.process.after(200, () => this.process.kill());
    this.spoiled = true;
  }

  #send(write: (encoder: encoding.Encoder) => void): void {
    const frame = encoding.encode((encoder) => {
      encoding.writeVarUint(encoder, SYNC);
      write(encoder);
    });
    if (frame.length > 1) this.#wire?.send(frame);
  }

  #connect(token: string): void {
    const { network, random, trace } = this.#world;
    const wire = network.dial(
      this.process,
      { token, partition: this.partition },
      {
        opened: () => {
          this.#wire = wire;
          this.#send((out) => sync.writeSyncStep1(out, this.doc));
        },
        received: (frame) => {
          const decoder = decoding.createDecoder(frame);
          if (this.spoiled || decoding.readVarUint(decoder) !== SYNC) return;
          this.#send((out) => sync.readSyncMessage(decoder, out, this.doc, this));
        },
        closed: (code, reason) => {
          this.#wire = undefined;
          if (!isFinalClose(code)) return void this.process.after(100 + random.below(200), () => this.#connect(token));
          trace.note('editor refused', `${code} ${reason}`);
          if (code === 4400) trace.broke('no surprises', `A stock client was closed: ${reason}`);
          this.process.kill();
        },
      },
    );
  }
}
