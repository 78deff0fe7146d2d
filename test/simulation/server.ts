import { pino } from 'pino';
import { reportable } from '../../server/base/failure.js';
import { followClaims } from '../../server/dispatch/claims.js';
import type { Dispatcher } from '../../server/dispatch/dispatcher.js';
import { credentialOf } from '../../server/engine/admission/access.js';
import { Registry } from '../../server/engine/registry.js';
import { SERVER_FEATURES } from '../../server/features/index.js';
import { alarmIn } from '../../server/feed/alarms.js';
import { eventsIn } from '../../server/feed/events.js';
import { createDispatcher } from '../../server/operations/handlers.js';
import { Search } from '../../server/search/search.js';
import type { Batch, Log, Store } from '../../server/storage/store.js';
import { FrameCache } from '../../server/transport/connection.js';
import { errorMessage, ReplicaConnection } from '../../server/transport/replica-connection.js';
import { StockConnection } from '../../server/transport/stock-connection.js';
import { CoslateError } from '../../shared/base/errors.js';
import { limitsWith } from '../../shared/base/limits.js';
import { ADMIN } from '../../shared/base/names.js';
import { OWNED_ROOTS } from '../../shared/features/index.js';
import { type Answer, closeCodeOf, HEARTBEAT_MS } from '../../shared/protocol/messages.js';
import { Process } from './clock.js';
import type { Address, Listener, ServerEnd } from './network.js';
import { WORKSPACE, type World } from './world.js';

/** Small enough for a cheap write to pass them. */
export const LIMITS = limitsWith({ partitionBytes: 20_000, frameBytes: 30_000 });

const READ_FAULTS = ['failed read'];
const WRITE_FAULTS = ['failed write', 'unconfirmed write', 'crash before commit', 'crash after commit'];

let onLog: (line: string) => void = () => {};
/** Making a logger costs more than a short run, so all runs share one. */
const logger = pino({ level: 'warn', timestamp: false }, { write: (line: string) => onLog(line) });

/** One life of the server: the real registry, loop and connections. When it dies, another starts on the same disk. */
export class Server implements Listener {
  readonly process: Process;
  readonly registry: Registry;
  readonly dispatcher: Dispatcher;
  readonly #frames = new FrameCache();
  readonly #world: World;

  constructor(world: World, started: (server: Server) => void) {
    const { clock, random, trace } = world;
    this.#world = world;
    this.process = new Process(clock, random, random.below(200));
    const environment = {
      runtime: this.process,
      limits: { ...LIMITS, ...world.limits },
      roots: OWNED_ROOTS,
      claimHooks: SERVER_FEATURES,
      startedAt: this.process.now(),
      logger,
    };
    const memory = new Search({}, environment, SERVER_FEATURES);
    this.registry = new Registry(this.#store(), environment, {
      hooks: [...SERVER_FEATURES, { beforeCommit: followClaims }],
      observer: memory,
      // Nothing is delivered here, but features must say what each commit means without failing it.
      announcer: {
        eventsIn: (workspace) => eventsIn(workspace, SERVER_FEATURES),
        alarmIn: (workspace) => alarmIn(workspace, SERVER_FEATURES),
        stored() {},
      },
      idleMs: random.pick([20, 60_000]),
    });
    this.dispatcher = createDispatcher({ features: SERVER_FEATURES, search: memory });
    onLog = (line) => {
      if (world.model.marks.in(line).length > 0) trace.broke('isolation', `The server logged content: ${line}`);
      if (!line.includes('simulated')) trace.broke('no surprises', `The server logged: ${line}`);
    };
    this.process.atExit(() => {
      void memory.close();
      clock.after(random.delay(100), () => new Server(world, started));
    });
    world.network.listener = this;
    started(this);
  }

  async accept(socket: ServerEnd, { token, partition }: Address): Promise<void> {
    try {
      const workspace = await this.registry.get(WORKSPACE);
      const transport = { dispatcher: this.dispatcher, frames: this.#frames };
      const connection =
        partition === undefined
          ? new ReplicaConnection(transport, workspace, socket, credentialOf(token))
          : new StockConnection(transport, workspace, socket, credentialOf(token), { partition });
      const beat = (): void => {
        connection.beat();
        cancelBeat = this.process.after(HEARTBEAT_MS, beat);
      };
      let cancelBeat = this.process.after(HEARTBEAT_MS, beat);
      socket.listen(
        (frame) => connection.receive(frame),
        () => {
          cancelBeat();
          connection.disconnected();
        },
      );
      connection.start();
    } catch (thrown) {
      const error = reportable(thrown, logger);
      if (partition === undefined) socket.send(errorMessage(error));
      socket.close(closeCodeOf(error.code), error.message);
    }
  }

  /** A request with the admin key, as over HTTP. It gives nothing if the server is in trouble or dies. */
  async administer(name: string, input: object): Promise<Answer | undefined> {
    if (!this.process.alive) return undefined;
    const died = new Promise<undefined>((resolve) => this.process.atExit(() => resolve(undefined)));
    const answer = this.registry
      .get(WORKSPACE)
      .then((workspace) => this.dispatcher.answer(workspace, ADMIN, { name, input }));
    return Promise.race([died, answer.catch(() => undefined)]);
  }

  async shutDown(): Promise<void> {
    if (!this.process.alive) return;
    await this.registry.close();
    this.process.kill();
  }

  /** The disk, slow and unreliable. A call from a dead server never returns. */
  #store(): Store {
    const { disk, random, trace, weather } = this.#world;
    const call = async <T>(work: () => Promise<T>, faults: readonly string[]): Promise<T> => {
      const fault = random.chance(weather.diskFaults / (faults === READ_FAULTS ? 8 : 1)) ? random.pick(faults) : '';
      const pause = (crash: string): Promise<void> | undefined => {
        if (fault === crash) this.process.kill();
        return weather.diskMs > 0 || !this.process.alive ? this.process.sleep(random.delay(weather.diskMs)) : undefined;
      };
      const failure = () => new CoslateError('storage_failed', `A simulated ${fault}.`);
      if (fault) trace.note(fault);
      await pause('crash before commit');
      if (fault.startsWith('failed')) throw failure();
      const result = await work();
      await pause('crash after commit');
      if (fault === 'unconfirmed write') throw failure();
      return result;
    };
    const unreliable = (log: Log): Log => ({
      workspace: log.workspace,
      start: () => call(() => log.start(), READ_FAULTS),
      stream: (...range) => call(() => log.stream(...range), READ_FAULTS),
      commits: (...range) => call(() => log.commits(...range), READ_FAULTS),
      storedAnswer: (...key) => call(() => log.storedAnswer(...key), READ_FAULTS),
      record: (...key) => call(() => log.record(...key), READ_FAULTS),
      records: (range) => call(() => log.records(range), READ_FAULTS),
      recordBytes: (stream, prefix) => call(() => log.recordBytes(stream, prefix), READ_FAULTS),
      blobPart: (...place) => call(() => log.blobPart(...place), READ_FAULTS),
      append: (batch: Batch) => call(() => log.append(batch), WRITE_FAULTS),
      prune: (...range) => call(() => log.prune(...range), WRITE_FAULTS),
    });
    return {
      open: (name) => call(() => disk.open(name), READ_FAULTS).then((log) => log && unreliable(log)),
      list: () => disk.list(),
      create: (...workspace) => disk.create(...workspace),
      delete: (...workspace) => disk.delete(...workspace),
      hold: (...blob) => call(() => disk.hold(...blob), WRITE_FAULTS),
      keep: (storedAnswer) => disk.keep(storedAnswer),
      storedAnswer: (id) => disk.storedAnswer(id),
      expireAnswers: (before) => disk.expireAnswers(before),
      close: () => disk.close(),
    };
  }
}
