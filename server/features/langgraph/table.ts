import { decodeAny, encodeAny } from 'lib0/buffer';
import { SHARED } from '../../../shared/base/names.js';
import { Pace } from '../../../shared/base/slices.js';
import { sha256 } from '../../base/tokens.js';
import type { Context } from '../../dispatch/context.js';
import { type Records, recordsOf } from '../../dispatch/records.js';
import type { Workspace } from '../../engine/workspace.js';

/** Stands for any text in a key. */
export const hashOf = (text: string): string => sha256(text).slice(0, 24);

/** Keys sort upwards, and every read wants the newest first. So this sorts before the same of any lesser text. */
export const descending = (text: string): string =>
  `${Buffer.from(Buffer.from(text).map((byte) => 255 - byte)).toString('hex')}~`;

/** The same for a whole number. */
export const countingDown = (count: number): string => (2 ** 48 - 1 - count).toString(16).padStart(12, '0');

export const RECORDS_PREFIX = 'langgraph/';

/** The records under one prefix, as objects. Only this feature writes them, so a reader knows a key's type. */
export class Table<T> {
  readonly context: Context<Workspace>;
  /** One for all the tables of a request. */
  readonly pace: Pace;
  readonly #records: Records;
  readonly #prefix: string;

  constructor(
    context: Context<Workspace>,
    prefix = RECORDS_PREFIX,
    pace = new Pace(context.workspace.environment.runtime),
  ) {
    this.context = context;
    this.pace = pace;
    this.#records = recordsOf(context, SHARED);
    this.#prefix = prefix;
  }

  under<Row>(step: string): Table<Row> {
    return new Table(this.context, `${this.#prefix}${step}/`, this.pace);
  }

  async get(key: string): Promise<T | undefined> {
    if (this.pace.due) await this.pace.rest();
    const content = await this.#records.get(this.#prefix + key);
    return content && decodeAny(content);
  }

  /** A row of `null` takes no bytes. */
  async put(key: string, row: T): Promise<void> {
    this.#records.put(this.#prefix + key, row === null ? new Uint8Array() : encodeAny(row));
    if (this.pace.due) await this.pace.rest();
  }

  /** In the order of their keys. It reads `rows` at first, and then ever more. */
  async *list({ prefix = '', after = '', rows = 4 } = {}): AsyncGenerator<[key: string, row: T]> {
    const range = { prefix: this.#prefix + prefix, after: this.#prefix + after, rows };
    for await (const { key, content } of this.#records.list(range)) {
      if (this.pace.due) await this.pace.rest();
      yield [key.slice(this.#prefix.length), content.length > 0 ? decodeAny(content) : null];
    }
  }

  async first(prefix: string): Promise<[key: string, row: T] | undefined> {
    for await (const found of this.list({ prefix, rows: 1 })) return found;
    return undefined;
  }

  /** Erases every row, with its past. */
  erase(): Promise<void> {
    return this.#records.erase(this.#prefix);
  }

  /** Erases a row of `null`. */
  eraseEmpty(key: string): void {
    this.#records.eraseEmpty(this.#prefix + key);
  }
}
