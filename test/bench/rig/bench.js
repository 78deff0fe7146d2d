import { Server, SYSTEMS } from './systems.js';

/** What a workload is given: servers that are cleaned up after it, its sizes, and a place for its samples. */
export class Bench {
  /** `{ [row]: { unit, cells: { [column]: samples } } }` */
  rows = {};
  #options;
  #servers = [];

  constructor(options) {
    this.#options = options;
    this.traces = options.traces;
    this.python = options.python;
    this.postgres = options.postgres;
  }

  /** The size for a full run, or the one for a brief run that only checks correctness. */
  size(full, brief) {
    return this.#options.brief ? brief : full;
  }

  /** A running server. By default, Coslate. */
  async server(name = 'replica') {
    const server = new Server(name, this.#options.profile);
    this.#servers.push(server);
    return server.start();
  }

  /** A running server of each chosen system that passes a test. */
  async servers(test = () => true) {
    const servers = [];
    for (const name of this.#options.systems) if (test(SYSTEMS[name])) servers.push(await this.server(name));
    return servers;
  }

  record(row, unit, column, ...samples) {
    this.rows[row] ??= { unit, cells: {} };
    const { cells } = this.rows[row];
    cells[column] = [...(cells[column] ?? []), ...samples];
  }

  async dispose() {
    await Promise.all(this.#servers.splice(0).map((server) => server.dispose()));
  }
}
