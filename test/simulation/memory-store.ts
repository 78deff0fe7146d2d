import { damagedBytes, missingRow } from '../../server/storage/damage.js';
import type { Batch, Commit, FullState, Log, NewWorkspace, Receipt, Store } from '../../server/storage/store.js';
import { CoslateError } from '../../shared/protocol/errors.js';

/** All that one workspace has stored. A transaction builds a new one, and then puts it in place of the old. */
interface Rows {
  readonly name: string;
  readonly epoch: string;
  readonly createdAt: number;
  readonly start: number;
  readonly commits: readonly Commit[];
  readonly states: readonly FullState[];
  readonly receipts: readonly Receipt[];
}

const failed = (reason: string) => new CoslateError('storage_failed', `The store failed: ${reason}.`);
const copied = <T extends { bytes: Uint8Array }>(row: T): T => ({ ...row, bytes: new Uint8Array(row.bytes) });

function rowOf({ name, epoch, createdAt, commits }: Rows) {
  const { revision = 0, id = '', time = 0 } = commits.at(-1) ?? {};
  return { name, epoch, createdAt, head: { revision, id, time } };
}

function withReceipts(kept: readonly Receipt[], added: readonly Receipt[]): Receipt[] {
  const all = [...kept];
  for (const receipt of added) {
    if (all.some(({ id, caller }) => id === receipt.id && caller === receipt.caller)) throw failed('the id is taken');
    all.push(receipt);
  }
  return all;
}

function withBatch(rows: Rows, batch: Batch): Rows {
  let { commits, states, receipts } = rows;
  for (const commit of batch.commits) {
    const erased = (stream: string) => commit.erases.includes(stream);
    if (commit.erases.length > 0) {
      commits = commits.map((old) => ({ ...old, entries: old.entries.filter(({ stream }) => !erased(stream)) }));
      states = states.filter(({ stream }) => !erased(stream));
      receipts = receipts.map((old) => (old.streams.some(erased) ? { ...old, answer: null } : old));
    }
    commits = [...commits, { ...commit, entries: commit.entries.map(copied) }];
  }
  for (const state of batch.states) {
    const stays = (old: FullState) =>
      old.stream !== state.stream || (old.debt === 0 && old.revision !== state.revision);
    states = [...states.filter(stays), copied(state)];
  }
  return { ...rows, commits, states, receipts: withReceipts(receipts, batch.receipts) };
}

/** A store that outlives the servers that use it. Each call takes effect before it returns. */
export class MemoryStore implements Store {
  readonly #workspaces = new Map<string, Rows>();
  readonly #damaged = new WeakSet<Uint8Array | Commit>();
  readonly #stored: (commits: readonly Commit[]) => void;
  #receipts: Receipt[] = [];

  /** `stored` hears of commits at the moment at which they become durable. */
  constructor(stored: (commits: readonly Commit[]) => void = () => {}) {
    this.#stored = stored;
  }

  async list() {
    return [...this.#workspaces.values()].map(rowOf).sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  async open(name: string): Promise<Log | undefined> {
    const opened = this.#workspaces.get(name);
    if (!opened) return undefined;
    const rows = (): Rows => {
      const now = this.#workspaces.get(name);
      if (now?.epoch === opened.epoch) return now;
      throw new CoslateError('not_found', `The workspace "${name}" was deleted.`);
    };
    const checked = <T extends { bytes: Uint8Array }>(row: T, stream: string, revision: number): T => {
      if (this.#damaged.has(row.bytes)) throw damagedBytes(name, stream, revision);
      return row;
    };
    const present = (commit: Commit): Commit => {
      if (this.#damaged.has(commit)) throw missingRow(name, commit.revision);
      return commit;
    };
    const between = (after: number, upTo: number, streams?: readonly string[]): Commit[] =>
      rows()
        .commits.filter(({ revision }) => revision > after && revision <= upTo)
        .map((commit) => ({
          ...present(commit),
          entries: commit.entries
            .filter(({ stream }) => streams?.includes(stream) ?? true)
            .map((entry) => checked(entry, entry.stream, commit.revision)),
        }));

    return {
      workspace: rowOf(opened),
      start: async () => rows().start,
      commits: async (after, upTo, streams) => between(after, upTo, streams),
      receipt: async (caller, id) => rows().receipts.find((kept) => kept.id === id && kept.caller === caller),
      stream: async (stream, upTo) => {
        const [state] = rows()
          .states.filter((one) => one.stream === stream && one.revision <= upTo)
          .sort((a, b) => b.revision - a.revision);
        const entries = between(state?.revision ?? 0, upTo, [stream]).flatMap(({ revision, entries }) =>
          entries.map(({ bytes }) => ({ revision, bytes })),
        );
        return { state: state && checked(state, stream, state.revision), entries };
      },
      append: async (batch) => {
        const next = rowOf(rows()).head.revision + 1;
        if (batch.commits.some(({ revision }, index) => revision !== next + index)) throw failed('the log has a gap');
        this.#workspaces.set(name, withBatch(rows(), batch));
        this.#stored(batch.commits);
      },
      prune: async (start, keep, states) => {
        const old = rows();
        if (start < old.start || start > rowOf(old).head.revision) throw failed('the start is outside the log');
        this.#workspaces.set(name, {
          ...old,
          start,
          commits: old.commits
            .filter(({ revision }) => revision >= start || keep.includes(revision))
            .map((commit) => (commit.revision > start ? commit : { ...commit, entries: [] })),
          states: [
            ...old.states.filter(({ revision }) => revision > start),
            ...states.map((state) => copied({ ...state, debt: 0 })),
          ],
        });
      },
    };
  }

  async create({ commits, states, start, ...workspace }: NewWorkspace, receipt?: Receipt) {
    if ([...this.#workspaces.keys()].some((taken) => taken.toLowerCase() === workspace.name.toLowerCase()))
      throw new CoslateError('already_exists', `There is already a workspace "${workspace.name}".`);
    const first = commits[0]?.revision ?? 1;
    const empty = { ...workspace, start: start ?? (first > 1 ? first : 0), commits: [], states: [], receipts: [] };
    this.#keep(receipt);
    this.#workspaces.set(workspace.name, withBatch(empty, { commits, states, receipts: [] }));
    this.#stored(commits);
  }

  async delete(name: string, receipt?: Receipt) {
    const epoch = this.#workspaces.get(name)?.epoch;
    if (epoch !== undefined) this.#keep(receipt);
    this.#workspaces.delete(name);
    return epoch;
  }

  async keep(receipt: Receipt) {
    this.#keep(receipt);
  }

  async receipt(id: string) {
    return this.#receipts.find((kept) => kept.id === id);
  }

  async expireReceipts(before: number) {
    const young = ({ time }: Receipt) => time >= before;
    this.#receipts = this.#receipts.filter(young);
    for (const [name, rows] of this.#workspaces)
      this.#workspaces.set(name, { ...rows, receipts: rows.receipts.filter(young) });
  }

  async close() {}

  /** Spoils the rows that pass a test. Like a checksum or a broken chain, a read that needs one then fails. */
  damage(what: 'commits' | 'entries' | 'states', test: (row: { stream?: string; revision: number }) => boolean): void {
    for (const { commits, states } of this.#workspaces.values()) {
      if (what === 'states') for (const state of states.filter(test)) this.#damaged.add(state.bytes);
      for (const commit of commits) {
        if (what === 'commits' && test(commit)) this.#damaged.add(commit);
        for (const { stream, bytes } of what === 'entries' ? commit.entries : [])
          if (test({ stream, revision: commit.revision })) this.#damaged.add(bytes);
      }
    }
  }

  #keep(receipt: Receipt | undefined): void {
    if (receipt) this.#receipts = withReceipts(this.#receipts, [receipt]);
  }
}
