import { CoslateError } from '../../../shared/base/errors.js';
import { type Runtime, randomUint32 } from '../../../shared/base/runtime.js';
import type { Subscriber, WorkspaceState } from '../contents/contents.js';
import type { Directory } from '../contents/directory.js';
import { assertCount } from './quota.js';

// Every Yjs transaction costs time for each client id in its document, and two writers on one id diverge for good.
// So ids are lent to one replica at a time and reused, and each id belongs to one member. "Loan" always means this,
// as in the limit `loans`: unlike the lease of a claim, it does not end with time.

/** The session of an id that the server itself writes under. No replica's session looks like this. */
export const SERVER_SESSION = 'server';

type Lender = WorkspaceState & { readonly subscribers: ReadonlySet<Subscriber> };

function unusedId(directory: Directory, runtime: Runtime): number {
  for (;;) {
    const client = randomUint32(runtime);
    const taken =
      directory.loans.get(`${client}`) ||
      directory.authoredPartitions().some((name) => directory.authors(name).get(`${client}`));
    if (!taken) return client;
  }
}

/** The id that a replica's session holds, if it holds one. */
export function clientIdLoanOf(
  directory: Directory,
  member: string,
  session: string,
): { client: number; seq: number } | undefined {
  for (const [client, loan] of directory.loansOf.get(member)) {
    if (loan.session === session) return { client: Number(client), seq: loan.seq };
  }
  return undefined;
}

/**
 * A replica that dies without closing keeps its loan, since it may only be offline. At the limit, the loan that has
 * been idle longest ends. Its id is not lent again, and its replica is refused if it returns.
 */
function endIdleLoans({ contents: { directory }, subscribers, environment }: Lender, member: string): void {
  const { limits } = environment;
  const held = [...directory.loansOf.get(member)].filter(([, loan]) => loan.session !== SERVER_SESSION);
  if (held.length < limits.loans) return;
  const connected = new Set([...subscribers].map(({ client }) => `${client}`));
  const ended = held
    .filter(([client]) => !connected.has(client))
    .sort(([, a], [, b]) => (a.active ?? 0) - (b.active ?? 0))
    .slice(0, held.length + 1 - limits.loans);
  assertCount(held.length - ended.length + 1, limits, 'loans', 'open replicas of a member', 'Call close() on some');
  for (const [client] of ended) directory.loans.delete(client);
}

/** Lends a client id to a replica's session: one that its member has given back, or else a new one. */
export function lendClientId(workspace: Lender, member: string, session: string): { client: number; seq: number } {
  const { directory, nextRevision } = workspace.contents;
  const free = [...directory.loansOf.get(member)].find(([, loan]) => loan.session === null);
  if (!free) endIdleLoans(workspace, member);
  const client = free ? Number(free[0]) : unusedId(directory, workspace.environment.runtime);
  directory.loans.set(`${client}`, { member, session, seq: 0, active: nextRevision });
  return { client, seq: 0 };
}

export function returnClientId(directory: Directory, member: string, client: number): void {
  directory.loans.set(`${client}`, { member, session: null, seq: 0 });
}

/** The id under which the server writes for an author, recorded as that author's in this partition. */
export function serverClientId(directory: Directory, runtime: Runtime, author: string, partition: string): number {
  let client = directory.serverClientIds.get(author);
  if (client === undefined) {
    client = unusedId(directory, runtime);
    directory.serverClientIds.set(author, client);
    directory.loans.set(`${client}`, { member: author, session: SERVER_SESSION, seq: 0 });
  }
  recordAuthor(directory, partition, client, author);
  return client;
}

export function recordAuthor(directory: Directory, partition: string, client: number, member: string): void {
  const authors = directory.authors(partition);
  if (authors.get(`${client}`)?.member !== member) authors.set(`${client}`, { member });
}

/** Throws unless a connection of `member`, which has borrowed the id `borrowed`, may add items under `client`. */
export function assertOwnId(
  directory: Directory,
  partition: string,
  client: number,
  member: string,
  borrowed: number | undefined,
): void {
  if (client === borrowed) return;
  const author = directory.authors(partition).get(`${client}`);
  if (author?.retired) {
    throw new CoslateError(
      'stale',
      'The update holds content from before a member or partition was removed. Start from a new Y.Doc.',
    );
  }
  if (directory.loans.get(`${client}`) || (author && author.member !== member)) throw foreignId(client);
}

export function foreignId(client: number): CoslateError {
  return new CoslateError(
    'forbidden',
    `The Yjs client id ${client} belongs to someone else. Write from a Y.Doc with an id of its own.`,
  );
}

/** What a removed member wrote keeps its name, but a later member of that name cannot write under its ids. */
export function retireIds(directory: Directory, member: string): void {
  directory.serverClientIds.delete(member);
  for (const client of [...directory.loansOf.get(member).keys()]) directory.loans.delete(client);
  for (const partition of directory.authoredPartitions()) {
    const authors = directory.authors(partition);
    for (const [client, author] of [...authors.entries()])
      if (author.member === member) authors.set(client, { member, retired: true });
  }
}

const MOST_REMEMBERED = 10_000;

/**
 * Client ids by session, which has one from its second try on. A server has one table for all its workspaces, since a
 * workspace leaves memory when its commit fails.
 */
export type UnstoredLoans = Map<string, number | undefined>;

/**
 * A replica of release 0.1.0 cannot do without a client id, and lending one is a commit. So if that commit has failed,
 * as on a full disk, its next try gets an id that the server only remembers, until it can be stored.
 */
export class UnstoredLoan {
  readonly #workspace: WorkspaceState;
  readonly #sessions: UnstoredLoans;
  readonly #key: string;

  constructor(workspace: WorkspaceState & { unstoredLoans: UnstoredLoans }, member: string, session: string) {
    this.#workspace = workspace;
    this.#sessions = workspace.unstoredLoans;
    this.#key = `${workspace.epoch}/${member}/${session}`;
  }

  /** The session's id, if a loan to it was begun and never ended. */
  client(): number | undefined {
    if (!this.#sessions.has(this.#key)) return undefined;
    const { contents, environment } = this.#workspace;
    const client = this.#sessions.get(this.#key) ?? unusedId(contents.directory, environment.runtime);
    this.#sessions.set(this.#key, client);
    return client;
  }

  begin(): void {
    const [oldest = ''] = this.#sessions.keys();
    if (this.#sessions.size >= MOST_REMEMBERED) this.#sessions.delete(oldest);
    this.#sessions.set(this.#key, undefined);
  }

  /** The loan is stored, or its replica has closed. */
  end(): void {
    this.#sessions.delete(this.#key);
  }
}
