import type { ClientSocket, SocketEvents } from '../../client/replica/dial.js';
import type { Socket } from '../../server/transport/connection.js';
import type { Clock, Process } from './clock.js';
import type { Random } from './random.js';
import type { Trace } from './trace.js';

export interface Address {
  readonly token: string;
  /** Given by a stock client. */
  readonly partition?: string;
}

/** The server's end of a connection. Like a WebSocket, it hears nothing while it is paused. */
export interface ServerEnd extends Socket {
  listen(received: (frame: Uint8Array) => void, closed: () => void): void;
}

export interface Listener {
  readonly process: Process;
  accept(socket: ServerEnd, address: Address): void;
}

/** What the network needs of the run. */
interface World {
  readonly clock: Clock;
  readonly random: Random;
  readonly trace: Trace;
  readonly weather: { readonly networkMs: number };
  wiretap(address: Address): (frame: Uint8Array) => void;
}

const ABNORMAL = 1006;

/** One direction of a connection: late, but in order. */
class Pipe {
  readonly #world: World;
  readonly #receiver: Process;
  #freeAt = 0;
  #cancels: (() => void)[] = [];
  #ended = false;

  constructor(world: World, receiver: Process) {
    this.#world = world;
    this.#receiver = receiver;
  }

  carry(arrive: () => void, extraMs = 0): void {
    if (this.#ended) return;
    const { clock, random, weather } = this.#world;
    this.#freeAt = Math.max(this.#freeAt, clock.now + random.delay(weather.networkMs) + extraMs);
    this.#cancels.push(this.#receiver.after(this.#freeAt - clock.now, arrive));
  }

  /** What is under way arrives, and then `last`. */
  end(last: () => void): void {
    this.carry(last);
    this.#ended = true;
  }

  /** Some of the frames under way are lost, and the receiver may take long to find out. */
  break(last: () => void): void {
    if (this.#ended) return;
    const { random } = this.#world;
    for (const cancel of this.#cancels.slice(Math.max(0, this.#cancels.length - random.below(4)))) cancel();
    this.carry(last, random.chance(0.2) ? random.below(3000) : 0);
    this.#ended = true;
  }
}

export class Network {
  listener: Listener | undefined;
  readonly #world: World;
  /** What breaks each open connection, and its client. */
  readonly #cuts = new Map<() => void, Process>();
  readonly #offline = new Set<Process>();

  constructor(world: World) {
    this.#world = world;
  }

  /** Breaks one of the open connections. */
  cut(): void {
    if (this.#cuts.size > 0) this.#world.random.pick([...this.#cuts.keys()])();
  }

  /** Keeps a client from the server for a while. */
  isolate(client: Process, ms: number): void {
    this.#offline.add(client);
    client.after(ms, () => this.#offline.delete(client));
    for (const [cut, owner] of [...this.#cuts]) if (owner === client) cut();
  }

  dial(client: Process, address: Address, events: SocketEvents): ClientSocket {
    const world = this.#world;
    const { listener } = this;
    const down = new Pipe(world, client);
    if (!listener?.process.alive || this.#offline.has(client)) {
      down.end(() => events.closed(ABNORMAL, 'refused'));
      return { send() {}, close() {} };
    }
    const server = listener.process;
    const up = new Pipe(world, server);
    const unread: (Uint8Array | 'end')[] = [];
    let paused = true;
    let read: ((item: Uint8Array | 'end') => void) | undefined;
    const pump = (item?: Uint8Array | 'end'): void => {
      if (item) unread.push(item);
      while (!paused && read && unread[0]) read(unread.shift() ?? 'end');
    };
    const resume = (): void => {
      paused = false;
      server.soon(pump);
    };
    const cut = (): void => {
      if (!this.#cuts.delete(cut)) return;
      up.break(() => pump('end'));
      down.break(() => events.closed(ABNORMAL, 'cut'));
    };
    this.#cuts.set(cut, client);
    client.atExit(cut);
    server.atExit(cut);

    const watch = world.wiretap(address);
    const socket: ServerEnd = {
      listen(received, closed) {
        read = (item) => (item === 'end' ? closed() : received(item));
      },
      send(frame) {
        if (!server.alive) return;
        watch(frame);
        down.carry(() => events.received(frame));
      },
      close(code, reason) {
        down.end(() => events.closed(code, reason));
        resume();
      },
      pause() {
        paused = true;
      },
      resume,
    };
    up.carry(() => {
      down.carry(() => events.opened());
      listener.accept(socket, address);
    });
    return {
      send(frame) {
        world.trace.bytes('up', frame);
        up.carry(() => pump(frame));
      },
      close: () => {
        if (this.#cuts.delete(cut)) up.break(() => pump('end'));
      },
    };
  }
}
