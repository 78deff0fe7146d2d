import { setIfUndefined } from 'lib0/map';
import { type Member, type MemberKind, publicMember, type Role } from '../../../shared/base/names.js';
import type { TokenInfo } from '../../../shared/protocol/operations/access.js';
import type { StoredStream } from '../../storage/store.js';
import { likenessOf } from './likeness.js';
import { type RowFollower, RowIndex } from './row-index.js';

/** The stream that holds the directory. No partition can have this name. */
export const DIRECTORY = '@directory';

export interface MemberRecord {
  /** Release 0.1.0 takes a role that it does not know for an editor, so a commenter is stored as a marked viewer. */
  readonly role: Exclude<Role, 'commenter'>;
  readonly commenter?: true;
  readonly kind: MemberKind;
  readonly displayName?: string | undefined;
  /** The revision that added it, which tells it from an earlier member of the same name. */
  readonly since: number;
}

export const memberRecord = ({ role, kind, displayName }: Member, since: number): MemberRecord => ({
  ...(role === 'commenter' ? { role: 'viewer', commenter: true } : { role }),
  kind,
  ...(displayName !== undefined && { displayName }),
  since,
});

/** The member that a record stands for. */
export const memberOf = (name: string, { role, commenter, kind, displayName }: MemberRecord): Member =>
  publicMember({ name, role: commenter ? 'commenter' : role, kind, displayName });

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

export interface ClientIdLoan {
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
  /** The keys that the open commit has changed. */
  changed(): readonly string[];
}

const NONE: readonly never[] = [];

/**
 * What only the server knows about a workspace: who may do what, and who is behind each Yjs client id. It changes in
 * commits like everything else. An entry and a full state are both a JSON list of `[table, key, value or null]`.
 */
export class Directory {
  readonly #tables = new Map<string, Map<string, unknown>>();
  /** For each table and key changed in the open commit, what it held before. */
  #before: Map<string, Map<string, unknown>> | undefined;
  /** By partition. Every write asks for its own, and finding a table by a name that is put together is slow. */
  #authors: Map<string, Table<AuthorRecord>> | undefined;

  /** By table. */
  readonly #indexes = new Map<string, RowFollower<unknown>[]>();

  /** By name. */
  readonly members = this.table<MemberRecord>('members');
  /** By the token's hash. */
  readonly tokens = this.table<TokenInfo>('tokens');
  /** By name. */
  readonly partitions = this.table<PartitionRecord>('partitions');
  /** By client id. */
  readonly loans = this.table<ClientIdLoan>('loans');
  /** By author: the client id under which the server writes for it. */
  readonly serverClientIds = this.table<number>('scribes');

  /** Members, and teams' partitions, by their names in lower case. */
  readonly membersNamed = this.#index<MemberRecord>('members', (name) => [name.toLowerCase()]);
  readonly teamsNamed = this.#index<PartitionRecord>('partitions', (name, { roster }) =>
    roster ? [name.toLowerCase()] : [],
  );
  /** Members by the likeness of their display names. */
  readonly membersShownAs = this.#index<MemberRecord>('members', (_, { displayName }) =>
    displayName === undefined ? NONE : [likenessOf(displayName)],
  );
  #membersNamedLike: Pick<RowIndex<MemberRecord>, 'get'> | undefined;
  /** Teams' partitions, and loans, by member. */
  readonly teamsOf = this.#index<PartitionRecord>('partitions', (_, { roster = [] }) => roster);
  readonly loansOf = this.#index<ClientIdLoan>('loans', (_, { member }) => [member]);

  static readonly #Table = class<T> implements Table<T> {
    constructor(
      readonly directory: Directory,
      readonly name: string,
    ) {}

    get #rows(): Map<string, T> | undefined {
      // Each table is written only through a Table of one type.
      return this.directory.#tables.get(this.name) as Map<string, T> | undefined;
    }

    get(key: string): T | undefined {
      return this.#rows?.get(key);
    }

    entries(): Iterable<[string, T]> {
      return this.#rows ?? NONE;
    }

    set(key: string, value: T): void {
      this.directory.#change([this.name, key, value]);
    }

    delete(key: string): void {
      this.directory.#change([this.name, key, null]);
    }

    changed(): readonly string[] {
      return this.directory.changed(this.name);
    }
  };

  constructor({ state, entries }: StoredStream) {
    for (const { bytes } of state ? [state, ...entries] : entries) this.replay(bytes);
  }

  /** Members by the likeness of their names. It is built when first asked for, which most workspaces never do. */
  get membersNamedLike(): Pick<RowIndex<MemberRecord>, 'get'> {
    this.#membersNamedLike ??= this.#index<MemberRecord>('members', (name) => [likenessOf(name)]);
    return this.#membersNamedLike;
  }

  /** By client id. */
  authors(partition: string): Table<AuthorRecord> {
    const known = this.#authors?.get(partition);
    if (known) return known;
    const authors = this.table<AuthorRecord>(`authors/${partition}`);
    if (this.partitions.get(partition)) this.#authors = (this.#authors ?? new Map()).set(partition, authors);
    return authors;
  }

  /** Every partition that has ever had an author, the ended ones too. */
  authoredPartitions(): string[] {
    return partitionsOfAuthors(this.#tables.keys());
  }

  /** The partitions in which the open commit has given a member a client id to write under. */
  newlyAuthoredPartitions(): string[] {
    return partitionsOfAuthors(this.#before?.keys() ?? NONE).filter((partition) =>
      this.changed(`authors/${partition}`).some((client) => !this.authors(partition).get(client)?.retired),
    );
  }

  table<T>(name: string): Table<T> {
    return new Directory.#Table<T>(this, name);
  }

  /** Tells `follower` of the rows that a table has, and of every change to them, a rollback's too. */
  follow<T>(table: string, follower: RowFollower<T>): void {
    for (const [key, row] of this.table<T>(table).entries()) follower.update(key, undefined, row);
    // Each table holds rows of one type. A spread would leave spare room in the array, in every loaded workspace.
    this.#indexes.set(table, (this.#indexes.get(table) ?? []).concat(follower as RowFollower<unknown>));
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
  changed(table: string): readonly string[] {
    const before = this.#before?.get(table);
    return before ? [...before.keys()] : NONE;
  }

  /** Closes the open commit and gives its entry, if it changed anything. */
  seal(): Uint8Array | undefined {
    if (!this.#before) return undefined;
    const rows: Row[] = [];
    for (const [table, before] of this.#before)
      for (const key of before.keys()) rows.push([table, key, this.#tables.get(table)?.get(key) ?? null]);
    this.#before = undefined;
    return encodeRows(rows);
  }

  rollBack(): void {
    if (this.#before) for (const row of rowsOf(this.#before)) this.#put(row);
    this.#before = undefined;
  }

  encode(): Uint8Array {
    return encodeRows(rowsOf(this.#tables));
  }

  #index<T>(table: string, labelsOf: (key: string, row: T) => readonly string[]): Pick<RowIndex<T>, 'get' | 'size'> {
    const index = new RowIndex(labelsOf);
    this.follow(table, index);
    return index;
  }

  #change(row: Row): void {
    const [table, key] = row;
    this.#before ??= new Map();
    const before = setIfUndefined(this.#before, table, newRows);
    if (!before.has(key)) before.set(key, this.#tables.get(table)?.get(key) ?? null);
    this.#put(row);
  }

  #put([table, key, value]: Row): void {
    const rows = setIfUndefined(this.#tables, table, newRows);
    for (const index of this.#indexes.get(table) ?? NONE) index.update(key, rows.get(key), value ?? undefined);
    if (value === null) rows.delete(key);
    else rows.set(key, value);
  }
}

const newRows = (): Map<string, unknown> => new Map();

function rowsOf(tables: Map<string, Map<string, unknown>>): Row[] {
  return [...tables].flatMap(([table, rows]) => [...rows].map(([key, value]): Row => [table, key, value]));
}

export const encodeRows = (rows: readonly Row[]): Uint8Array => Buffer.from(JSON.stringify(rows));

function partitionsOfAuthors(tables: Iterable<string>): string[] {
  const partitions: string[] = [];
  for (const table of tables) if (table.startsWith('authors/')) partitions.push(table.slice('authors/'.length));
  return partitions;
}
