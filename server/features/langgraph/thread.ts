import { compareText } from '../../../shared/base/json.js';
import type { Labels, Pointer } from '../../../shared/features/langgraph/operations.js';
import { descending, hashOf, type Table } from './table.js';
import { Transcripts } from './transcripts.js';
import { type Inline, type Stored, Values } from './values.js';

// The keys under `langgraph/`. Ids of checkpoints are `descending`, and other names are hashed.
//
//   t/<thread>/c/<namespace>/<id>            a checkpoint
//   t/<thread>/c/<namespace>/<id>/<task>     what a task wrote after it
//   t/<thread>/v/, t/<thread>/s/             its values and transcripts
//   t/<thread>/i/, i/, r/<run>/              indexes of the thread, of all threads and of a run: <id>/<thread>/<namespace>

export interface Channel {
  readonly name: string;
  readonly version?: string | undefined;
  readonly value: Stored;
  readonly transcript?: Pointer | undefined;
}

export interface Checkpoint {
  readonly thread: string;
  readonly namespace: string;
  readonly id: string;
  readonly parent?: string | undefined;
  readonly checkpoint: Inline;
  readonly metadata: Inline;
  readonly labels: Labels;
  readonly replays: readonly string[];
  readonly channels: readonly Channel[];
}

export interface Write {
  readonly task: string;
  readonly path: string;
  readonly index: number;
  readonly channel: string;
  readonly value: Stored;
}

/** A checkpoint, and the writes that were made after it, in the order in which LangGraph applies them. */
export interface Step extends Checkpoint {
  readonly writes: Write[];
}

export type Row = Checkpoint | Write[];

const byCodePoint = (a: string, b: string): number => (a === b ? 0 : Buffer.from(a).compare(Buffer.from(b)));
const inOrder = (a: Write, b: Write): number =>
  byCodePoint(a.path, b.path) || byCodePoint(a.task, b.task) || a.index - b.index;

export const keyOf = (namespace: string, id: string): string => `${hashOf(namespace)}/${descending(id)}`;
export const writesKey = (namespace: string, id: string, task: string): string =>
  `${keyOf(namespace, id)}/${hashOf(task)}`;
export const entryOf = ({ id, thread, namespace }: Checkpoint): string =>
  `${descending(id)}/${hashOf(thread)}/${hashOf(namespace)}`;
export const runOf = ({ labels }: Checkpoint): unknown => labels.find(([name]) => name === 'run_id')?.[1];
export const valuesIn = ({ channels, writes }: Step): Stored[] => [...channels, ...writes].map(({ value }) => value);

export const allIndex = (root: Table<unknown>): Table<null> => root.under('i');
export const runIndex = (root: Table<unknown>, run: string): Table<null> => root.under(`r/${hashOf(run)}`);

/** All that is stored of one thread. */
export class Thread {
  readonly all: Table<unknown>;
  readonly rows: Table<Row>;
  readonly index: Table<null>;
  readonly values: Values;
  readonly transcripts: Transcripts;
  readonly #root: Table<unknown>;

  constructor(root: Table<unknown>, hash: string) {
    this.#root = root;
    this.all = root.under(`t/${hash}`);
    this.rows = this.all.under('c');
    this.index = this.all.under('i');
    this.values = new Values(this.all.under('v'));
    this.transcripts = new Transcripts(this.all.under('s'));
  }

  async checkpoint(namespace: string, id: string | undefined): Promise<Checkpoint | undefined> {
    const row = id === undefined ? undefined : await this.rows.get(keyOf(namespace, id));
    return Array.isArray(row) ? undefined : row;
  }

  async save(checkpoint: Checkpoint): Promise<void> {
    await this.rows.put(keyOf(checkpoint.namespace, checkpoint.id), checkpoint);
    for (const index of [this.index, ...this.#outerIndexes(checkpoint)]) await index.put(entryOf(checkpoint), null);
  }

  /** Takes a checkpoint out of the indexes that erasing the thread's records leaves. */
  unlist(checkpoint: Checkpoint): void {
    for (const index of this.#outerIndexes(checkpoint)) index.eraseEmpty(entryOf(checkpoint));
  }

  /** The steps of a range of keys, so by namespace and then newest first. */
  async *steps(range: { prefix?: string; after?: string } = {}): AsyncGenerator<Step> {
    let step: Step | undefined;
    let own = '';
    const finished = (): Step[] => (step ? [{ ...step, writes: step.writes.sort(inOrder) }] : []);
    for await (const [key, row] of this.rows.list(range)) {
      if (!Array.isArray(row)) {
        yield* finished();
        [step, own] = [{ ...row, writes: [] }, key];
      } else if (key.startsWith(own)) for (const write of row) step?.writes.push(write);
    }
    yield* finished();
  }

  /** The writes whose checkpoint is still on its way, by key. */
  async earlyWrites(): Promise<[key: string, writes: Write[]][]> {
    const early: [string, Write[]][] = [];
    let own: string | undefined;
    for await (const [key, row] of this.rows.list()) {
      if (!Array.isArray(row)) own = key;
      else if (!own || !key.startsWith(own)) early.push([key, row]);
    }
    return early;
  }

  async step(key: string): Promise<Step | undefined> {
    for await (const step of this.steps({ prefix: key })) return step;
    return undefined;
  }

  /** A checkpoint's parent, its parent and so on. Parents are nearly always older, so one scan finds them. */
  async *ancestors({ namespace, id, parent }: Checkpoint): AsyncGenerator<Step> {
    const seen = new Set([id]);
    for (let next = parent; next !== undefined && !seen.has(next); ) {
      const sought: string = next;
      const after = keyOf(namespace, sought).slice(0, -1);
      for await (const step of this.steps({ prefix: `${hashOf(namespace)}/`, after })) {
        if (next === undefined || seen.has(next) || compareText(descending(step.id), descending(next)) > 0) break;
        if (step.id !== next) continue;
        seen.add(step.id);
        next = step.parent;
        yield step;
      }
      if (next === sought) return;
    }
  }

  /** The ancestors that a checkpoint's delta channels are rebuilt from, each with the channels that reach back to it. */
  async *replayed(checkpoint: Checkpoint, channels: readonly string[]): AsyncGenerator<[Step, ReadonlySet<string>]> {
    const open = new Set(channels);
    for await (const step of open.size > 0 ? this.ancestors(checkpoint) : []) {
      yield [step, open];
      for (const { name } of step.channels) open.delete(name);
      if (open.size === 0) return;
    }
  }

  #outerIndexes(checkpoint: Checkpoint): Table<null>[] {
    const run = runOf(checkpoint);
    return [allIndex(this.#root), ...(typeof run === 'string' ? [runIndex(this.#root, run)] : [])];
  }
}

export const threadIn = (root: Table<unknown>, thread: string): Thread => new Thread(root, hashOf(thread));
