import type { MemberKind, Role } from '../../shared/protocol/names.js';
import type { StoredStream } from '../storage/store.js';
import { RowIndex } from './row-index.js';

/** The stream that holds the directory. No partition can have this name. */
export const DIRECTORY = '@directory';

export interface MemberRecord {
  readonly role: Role;
  readonly kind: MemberKind;
  /** The revision that added it, which tells it from an earlier member of the same name. */
  readonly since: number;
}

export interface TokenRecord {
  readonly id: string;
  readonly member: string;
  readonly createdAt: number;
  readonly expiresAt: number | null;
}

export interface PartitionRecord {
  /** The revision at which it began, which tells it from an earlier partition of the same name. */
  readonly generation: number;
  /** A team's members. */
  readonly roster?: readonly string[];
}

interface AuthorRecord {
  /** Null once the content written under this client id has been erased. */
  readonly member: string | null;
  /** Nothing more may be written under this id. */
  readonly retired?: true;
}

export interface LoanRecord {
  readonly member: string;
  /** The replica that holds the id, or null while it is free for the member's next one. */
  readonly session: string | null;
  /** That replica's last stored push. */
  readonly seq: number;
  /** The revision at which the id was lent, or that push was stored. */
  readonly active?: number;
  /** Among several nodes: the revision at which it last connected again. Its earlier connections are void. */
  readonly hello?: number | undefined;
}

export type Row = readonly [table: string, key: string, value: unknown];

export interface Table<T> {
  get(key: string): T | undefined;
  entries(): Iterable<[string, T]>;
  set(key: string, value: T): void;
  delete(key: string): void;
}

/**
 * What only the server knows about a workspace: who may do what, and who is behind each Yjs client id. It changes in
 * commits like everything else. An entry and a full state are both a JSON list of `[table, key, value or null]`.
 */
export class Directory {
  readonly #tables = new Map<string, Map<string, unknown>>();
  /** For each table and key changed in the open commit, what it held before. */
  readonly #before = new Map<string, Map<string, unknown>>();

  /** By table. */
  readonly #indexes = new Map<string, RowIndex<unknown>[]>();

  /** By name. */
  readonly members = this.table<MemberRecord>('members');
  /** By the token's hash. */
  readonly tokens = this.table<TokenRecord>('tokens');
  /** By name. */
  readonly partitions = this.table<PartitionRecord>('partitions');
  /** By client id. */
  readonly loans = this.table<LoanRecord>('loans');
  /** By author: the client id under which the server writes for it. */
  readonly scribes = this.table<number>('scribes');

  /** Members, and teams' partitions, by their names in lower case. */
  readonly membersNamed = this.#index<MemberRecord>('members', (name) => [name.toLowerCase()]);
  readonly teamsNamed = this.#index<PartitionRecord>('partitions', (name, { roster }) =>
    roster ? [name.toLowerCase()] : [],
  );
  /** Teams' partitions, and loans, by member. */
  readonly teamsOf = this.#index<PartitionRecord>('partitions', (_, { roster = [] }) => roster);
  readonly loansOf = this.#index<LoanRecord>('loans', (_, { member }) => [member]);

  constructor({ state, entries }: StoredStream) {
    for (const { bytes } of state ? [state, ...entries] : entries) this.replay(bytes);
  }

  /** By client id. */
  authors(partition: string): Table<AuthorRecord> {
    return this.table(`authors/${partition}`);
  }

  /** Every partition that has ever had an author, the ended ones too. */
  authoredPartitions(): string[] {
    return [...this.#tables.keys()].flatMap((table) =>
      table.startsWith('authors/') ? table.slice('authors/'.length) : [],
    );
  }

  table<T>(name: string): Table<T> {
    // Each table is written only through a Table of one type.
    const rows = (): Map<string, T> | undefined => this.#tables.get(name) as Map<string, T> | undefined;
    return {
      get: (key) => rows()?.get(key),
      entries: () => rows() ?? [],
      set: (key, value) => this.#change([name, key, value]),
      delete: (key) => this.#change([name, key, null]),
    };
  }

  /** Applies a stored entry or full state. */
  replay(bytes: Uint8Array): void {
    for (const row of JSON.parse(new TextDecoder().decode(bytes))) this.#put(row);
  }

  /** Makes a stored entry's changes in the open commit. */
  redo(bytes: Uint8Array): void {
    for (const row of JSON.parse(new TextDecoder().decode(bytes))) this.#change(row);
  }

  /** The keys of a table that the open commit has changed. */
  changed(table: string): string[] {
    return [...(this.#before.get(table)?.keys() ?? [])];
  }

  /** Closes the open commit and gives its entry, if it changed anything. */
  seal(): Uint8Array | undefined {
    if (this.#before.size === 0) return undefined;
    const rows = rowsOf(this.#before).map(
      ([table, key]): Row => [table, key, this.#tables.get(table)?.get(key) ?? null],
    );
    this.#before.clear();
    return encodeRows(rows);
  }

  rollBack(): void {
    for (const row of rowsOf(this.#before)) this.#put(row);
    this.#before.clear();
  }

  encode(): Uint8Array {
    return encodeRows(rowsOf(this.#tables));
  }

  #index<T>(table: string, labelsOf: (key: string, row: T) => readonly string[]): Pick<RowIndex<T>, 'get' | 'size'> {
    const index = new RowIndex(labelsOf);
    // Each table holds rows of one type.
    this.#indexes.set(table, [...(this.#indexes.get(table) ?? []), index as RowIndex<unknown>]);
    return index;
  }

  #change(row: Row): void {
    const [table, key] = row;
    const before = this.#before.get(table) ?? new Map<string, unknown>();
    if (!before.has(key)) before.set(key, this.#tables.get(table)?.get(key) ?? null);
    this.#before.set(table, before);
    this.#put(row);
  }

  #put([table, key, value]: Row): void {
    const rows = this.#tables.get(table) ?? new Map<string, unknown>();
    this.#tables.set(table, rows);
    for (const index of this.#indexes.get(table) ?? []) index.update(key, rows.get(key), value ?? undefined);
    if (value === null) rows.delete(key);
    else rows.set(key, value);
  }
}

function rowsOf(tables: Map<string, Map<string, unknown>>): Row[] {
  return [...tables].flatMap(([table, rows]) => [...rows].map(([key, value]): Row => [table, key, value]));
}

export const encodeRows = (rows: readonly Row[]): Uint8Array => Buffer.from(JSON.stringify(rows));
