import { damagedBytes, missingRow } from '../../server/storage/errors.js';
import type { StoredBlob, StoredRecord } from '../../server/storage/records.js';
import type {
  Batch,
  Commit,
  FullState,
  Log,
  NewWorkspace,
  Page,
  Store,
  StoredAnswer,
} from '../../server/storage/store.js';
import { CoslateError } from '../../shared/base/errors.js';
import { MemoryBlobs, recordReader, withChanges } from './memory-records.js';

/** All that one workspace has stored. A transaction builds a new one, and then puts it in place of the old. */
interface Rows {
  readonly name: string;
  readonly epoch: string;
  readonly createdAt: number;
  readonly start: number;
  readonly commits: readonly Commit[];
  readonly states: readonly FullState[];
  readonly answers: readonly StoredAnswer[];
  readonly records: readonly StoredRecord[];
}

const failed = (reason: string) => new CoslateError('storage_failed', `The store failed: ${reason}.`);
const copied = <T extends { bytes: Uint8Array }>(row: T): T => ({ ...row, bytes: new Uint8Array(row.bytes) });

function rowOf({ name, epoch, createdAt, commits }: Rows) {
  const { revision = 0, id = '', time = 0 } = commits.at(-1) ?? {};
  return { name, epoch, createdAt, head: { revision, id, time } };
}

function withStoredAnswers(kept: readonly StoredAnswer[], added: readonly StoredAnswer[]): StoredAnswer[] {
  const all = [...kept];
  for (const storedAnswer of added) {
    if (all.some(({ id, caller }) => id === storedAnswer.id && caller === storedAnswer.caller))
      throw failed('the id is taken');
    all.push(storedAnswer);
  }
  return all;
}

function withBatch(rows: Rows, batch: Batch, blobs: MemoryBlobs): Rows {
  let { commits, states, answers } = rows;
  for (const commit of batch.commits) {
    const erased = (stream: string) => commit.erases.includes(stream);
    if (commit.erases.length > 0) {
      commits = commits.map((old) => ({ ...old, entries: old.entries.filter(({ stream }) => !erased(stream)) }));
      states = states.filter(({ stream }) => !erased(stream));
      answers = answers.map((old) => (old.streams.some(erased) ? { ...old, answer: null } : old));
    }
    commits = [...commits, { ...commit, entries: commit.entries.map(copied) }];
  }
  for (const state of batch.states) {
    const stays = (old: FullState) =>
      old.stream !== state.stream || (old.backlog === 0 && old.revision !== state.revision);
    states = [...states.filter(stays), copied(state)];
  }
  const records = withChanges(rows.records, batch.records ?? [], blobs);
  return { ...rows, commits, states, records, answers: withStoredAnswers(answers, batch.answers) };
}

/** A store that outlives the servers that use it. Each call takes effect before it returns. */
export class MemoryStore implements Store {
  readonly #workspaces = new Map<string, Rows>();
  readonly blobs = new MemoryBlobs(() => [...this.#workspaces.values()].flatMap(({ records }) => records));
  readonly #damaged = new WeakSet<Uint8Array | Commit>();
  readonly #stored: (commits: readonly Commit[]) => void;
  #answers: StoredAnswer[] = [];

  /** `stored` hears of commits at the moment at which they become durable. */
  constructor(stored: (commits: readonly Commit[]) => void = () => {}) {
    this.#stored = stored;
  }

  async list({ after = '', prefix = '', limit, withOldest }: Page = {}) {
    const key = ({ name }: { name: string }) => name.toLowerCase();
    return [...this.#workspaces.values()]
      .filter((one) => key(one) > after.toLowerCase() && key(one).startsWith(prefix.toLowerCase()))
      .sort((a, b) => (key(a) < key(b) ? -1 : 1))
      .slice(0, limit)
      .map((one) => ({
        ...rowOf(one),
        ...(withOldest && { oldest: one.commits.find(({ revision }) => revision === one.start + 1)?.time }),
      }));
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
      ...recordReader(() => rows().records, this.blobs),
      workspace: rowOf(opened),
      start: async () => rows().start,
      commits: async (after, upTo, streams) => between(after, upTo, streams),
      storedAnswer: async (caller, id) => rows().answers.find((kept) => kept.id === id && kept.caller === caller),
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
        this.#workspaces.set(name, withBatch(rows(), batch, this.blobs));
        this.#stored(batch.commits);
      },
      prune: async (start, keep, states) => {
        const old = rows();
        if (start < old.start || start > rowOf(old).head.revision) throw failed('the start is outside the log');
        this.#workspaces.set(name, {
          ...old,
          start,
          records: old.records.filter(
            ({ revision, until }) => until === null || until > start || keep.some((at) => at >= revision && at < until),
          ),
          commits: old.commits
            .filter(({ revision }) => revision >= start || keep.includes(revision))
            .map((commit) => (commit.revision > start ? commit : { ...commit, entries: [] })),
          states: [
            ...old.states.filter(({ revision }) => revision > start),
            ...states.map((state) => copied({ ...state, backlog: 0 })),
          ],
        });
      },
    };
  }

  async create({ earlier, start, ...rest }: NewWorkspace, storedAnswer?: StoredAnswer) {
    const parts = [];
    if (earlier) for await (const part of earlier) parts.push(part);
    const commits = [...parts, rest].flatMap((part) => part.commits);
    const states = [...parts, rest].flatMap((part) => part.states);
    const records = parts.flatMap((part) => part.records ?? []);
    const workspace = { name: rest.name, epoch: rest.epoch, createdAt: rest.createdAt };
    if ([...this.#workspaces.keys()].some((taken) => taken.toLowerCase() === workspace.name.toLowerCase()))
      throw new CoslateError('already_exists', `There is already a workspace "${workspace.name}".`);
    const first = commits[0]?.revision ?? 1;
    const empty = { ...workspace, start: start ?? (first > 1 ? first : 0), commits: [], states: [], answers: [] };
    const rows = withBatch({ ...empty, records: [] }, { commits, states, records, answers: [] }, this.blobs);
    this.#keep(storedAnswer);
    this.#workspaces.set(workspace.name, rows);
    this.#stored(commits);
  }

  async delete(name: string, storedAnswer?: StoredAnswer) {
    const epoch = this.#workspaces.get(name)?.epoch;
    if (epoch !== undefined) this.#keep(storedAnswer);
    this.#workspaces.delete(name);
    return epoch;
  }

  hold(blob: StoredBlob, chunks: AsyncIterable<Uint8Array>) {
    return this.blobs.hold(blob, chunks);
  }

  async keep(storedAnswer: StoredAnswer) {
    this.#keep(storedAnswer);
  }

  async storedAnswer(id: string) {
    return this.#answers.find((kept) => kept.id === id);
  }

  async expireAnswers(before: number) {
    const young = ({ time }: StoredAnswer) => time >= before;
    this.#answers = this.#answers.filter(young);
    for (const [name, rows] of this.#workspaces)
      this.#workspaces.set(name, { ...rows, answers: rows.answers.filter(young) });
  }

  async close() {}

  startOf(name: string): number {
    return this.#workspaces.get(name)?.start ?? 0;
  }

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

  #keep(storedAnswer: StoredAnswer | undefined): void {
    if (storedAnswer) this.#answers = withStoredAnswers(this.#answers, [storedAnswer]);
  }
}
