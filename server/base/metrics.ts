import type { Registry as Collectors } from 'prom-client';
import type { Answer } from '../../shared/protocol/messages.js';

const BUCKETS_S = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 30];

async function createInstruments() {
  const { Counter, Gauge, Histogram, Registry } = await import('prom-client');
  const registers = [new Registry()] as const;
  const counter = (name: string, help: string, ...labelNames: string[]) =>
    new Counter({ name: `coslate_${name}_total`, help, labelNames, registers: [...registers] });
  const gauge = (name: string, help: string) => new Gauge({ name: `coslate_${name}`, help, registers: [...registers] });
  const timer = (name: string, help: string, ...labelNames: string[]) =>
    new Histogram({ name: `coslate_${name}_seconds`, help, labelNames, buckets: BUCKETS_S, registers: [...registers] });
  return {
    collectors: registers[0],
    operations: counter('operations', 'Operations decided, over any transport.', 'operation', 'code'),
    commits: counter('commits', 'Commits stored.'),
    appends: timer('append_duration', "The time to store one tick's commits."),
    requests: timer('http_request_duration', 'The time to answer an HTTP request.', 'route', 'status'),
    redis: new Gauge({ name: 'coslate_redis_up', help: 'Whether Redis is connected.', registers: [] }),
    sockets: gauge('sockets', 'Open WebSocket connections.'),
    workspaces: gauge('workspaces_loaded', 'Workspaces in memory.'),
  };
}

type Instruments = Awaited<ReturnType<typeof createInstruments>>;

/** These start monitors that cannot be stopped, so a process has one set, from its first scrape on. */
let ofProcess: Promise<Collectors> | undefined;

/**
 * One server's Prometheus metrics. No label holds a name that a user chose, so they neither leak nor grow.
 */
export class Metrics {
  readonly #redisUp: () => boolean | undefined;
  #instruments: Promise<Instruments> | undefined;
  #loaded: Instruments | undefined;

  /** `redisUp` gives undefined if the server has no Redis. */
  constructor(redisUp: () => boolean | undefined = () => undefined) {
    this.#redisUp = redisUp;
  }

  /** Loads prom-client. Call it once the server listens, so that neither start-up nor the first client waits for it. */
  prepare(): void {
    this.#record(() => {});
  }

  /** `operation` is a name from the table. */
  decided(operation: string, { error }: Answer): void {
    this.#record(({ operations }) => operations.inc({ operation, code: error?.code ?? 'ok' }));
  }

  stored(count: number, ms: number): void {
    this.#record(({ commits, appends }) => {
      commits.inc(count);
      appends.observe(Math.max(ms, 0) / 1000);
    });
  }

  /** `route` is a pattern, not a path. */
  answered(route: string, status: number, ms: number): void {
    this.#record(({ requests }) => requests.observe({ route, status }, Math.max(ms, 0) / 1000));
  }

  socket(change: 1 | -1): void {
    this.#record(({ sockets }) => sockets.inc(change));
  }

  async scrape(loadedWorkspaces: number): Promise<Response> {
    ofProcess ??= import('prom-client').then(({ Registry, collectDefaultMetrics }) => {
      const register = new Registry();
      collectDefaultMetrics({ register });
      return register;
    });
    const [{ collectors, workspaces, redis }, standard] = await Promise.all([this.#load(), ofProcess]);
    workspaces.set(loadedWorkspaces);
    const redisUp = this.#redisUp();
    if (redisUp !== undefined) {
      collectors.registerMetric(redis);
      redis.set(Number(redisUp));
    }
    const text = `${await collectors.metrics()}\n${await standard.metrics()}`;
    return new Response(text, { headers: { 'content-type': collectors.contentType } });
  }

  #load(): Promise<Instruments> {
    this.#instruments ??= createInstruments().then((instruments) => (this.#loaded = instruments));
    return this.#instruments;
  }

  #record(record: (instruments: Instruments) => void): void {
    if (this.#loaded) record(this.#loaded);
    // A failure to load is reported by the next scrape.
    else this.#load().then(record, () => {});
  }
}
