import { connectThrough } from '../../client/connect.js';
import type { Dial } from '../../client/replica/dial.js';
import type { ReplicaStorage } from '../../client/replica/persistence.js';
import type { Replica } from '../../client/replica.js';
import type { Claim } from '../../client/work/claim.js';
import { CoslateError } from '../../shared/base/errors.js';
import { TOKEN_PROTOCOL_PREFIX } from '../../shared/protocol/messages.js';
import { checkMoment } from './checks.js';
import { Process } from './clock.js';
import type { Mark } from './marks.js';
import { WORKSPACE, type World } from './world.js';

/** No fault or write of the simulator's is a reason for these. */
const SURPRISES = ['internal', 'malformed', 'damaged', 'listener_failed', 'invalid_data', 'invalid_input'];

/** One run of a member's program, with its replica. */
export class Agent {
  readonly world: World;
  readonly name: string;
  readonly process: Process;
  /** Undefined until it has connected. */
  me: Replica | undefined;
  claim: Claim | undefined;
  /** Its merging writes, in order. */
  readonly written: Mark[] = [];
  /** What it is waiting for. */
  readonly pending = new Set<{ what: string }>();
  readonly #device: Map<string, Uint8Array> | undefined;
  readonly #onDevice = new Set<Mark>();

  /** With a `device`, the replica keeps its state and unsaved writes there between runs. */
  constructor(world: World, name: string, device?: Map<string, Uint8Array>) {
    this.world = world;
    this.name = name;
    this.#device = device;
    this.process = new Process(world.clock, world.random, world.random.below(7_200_000) - 3_600_000);
    this.process.atExit(() => {
      this.pending.clear();
      // A replica that ended by itself had the chance to report its writes.
      if (this.me?.status !== 'closed') for (const mark of this.written) mark.forfeit = !this.#onDevice.has(mark);
    });
    this.attempt('connect', () => this.#connect());
  }

  get hasStorage(): boolean {
    return this.#device !== undefined;
  }

  get running(): boolean {
    return this.process.alive && (this.me ? this.me.status !== 'closed' : this.pending.size > 0);
  }

  /** Does something that may be refused. */
  attempt(what: string, action: () => unknown): void {
    const task = { what };
    this.pending.add(task);
    void (async () => action())()
      .catch((error) => this.hear(error))
      .finally(() => this.pending.delete(task));
  }

  /** The mark for a merging write, which `write` makes. A write that throws has changed nothing. */
  merge(kind: Mark['kind'], partition: string, write: (mark: Mark) => void): void {
    const mark = this.world.model.marks.make(this.name, kind, partition);
    mark.reported = 'refused';
    write(mark);
    mark.reported = undefined;
    this.written.push(mark);
  }

  async saved(me: Replica): Promise<void> {
    const earlier = [...this.written];
    const revision = await me.saved();
    for (const mark of earlier) {
      if (!mark.reported && (mark.revision ?? Infinity) > revision)
        this.world.trace.broke(
          'no silent loss',
          `saved() gave ${this.name} revision ${revision}, without ${mark.text}.`,
        );
    }
  }

  hear(error: unknown): void {
    const { model, trace } = this.world;
    if (!(error instanceof CoslateError) || SURPRISES.includes(error.code)) {
      trace.broke('no surprises', `${this.name} got ${error instanceof Error ? error.stack : error}`);
      return;
    }
    // Words that were written into something deleted are stored all the same.
    const marks = Object(error.details).deleted ? [] : model.marks.in(error.unsaved);
    trace.note(
      marks.length > 0 ? `unsaved ${error.code}` : `error ${error.code}`,
      `${this.name} ${marks.map(({ text }) => text)}`,
    );
    // A replica that ends cannot know what arrived, and one with storage may have passed a write on to the next.
    const certain = this.me?.status !== 'closed' && !this.#device;
    for (const mark of marks) mark.reported ??= certain ? 'refused' : 'unsaved';
  }

  async #connect(): Promise<void> {
    const { network, tokens, trace } = this.world;
    const dial: Dial = (_url, [, token = ''], events) =>
      network.dial(this.process, { token: token.slice(TOKEN_PROTOCOL_PREFIX.length) }, events);
    const me = await connectThrough(dial, this.process, {
      url: 'http://simulated',
      workspace: WORKSPACE,
      token: () => tokens.get(this.name) ?? '',
      timeoutMs: 60_000,
      storage: this.#device && this.#storage(this.#device),
    });
    this.me = me;
    trace.note('connected', `${this.name} at ${me.revision}, ${me.status}`);
    me.on('error', (error) => this.hear(error));
    me.on('status', (status) => trace.note(status, this.name));
    let revision = 0;
    const look = (): void => {
      if (me.status !== 'connected') return;
      if (me.revision < revision) trace.broke('causal order', `${this.name} went from ${revision} to ${me.revision}.`);
      revision = me.revision;
      checkMoment(this.world, me);
    };
    for (const partition of [me.shared, me.private, me.ledger]) partition.subscribe(look);
    look();
    // Stored writes may have been refused before there was a listener.
    if (this.#device) this.attempt('saved', () => me.saved());
  }

  #storage(device: Map<string, Uint8Array>): ReplicaStorage {
    const { model } = this.world;
    return {
      read: async () => new Map(device),
      write: async (changes) => {
        await this.process.sleep(5);
        for (const [key, record] of changes) {
          if (record) device.set(key, record);
          else device.delete(key);
          if (record && key.includes('write')) for (const mark of model.marks.in(record)) this.#onDevice.add(mark);
        }
      },
      clear: () => this.process.sleep(5).then(() => device.clear()),
    };
  }
}
