import type * as Y from 'yjs';
import { CoslateError, quote } from '../../shared/base/errors.js';
import { compareText } from '../../shared/base/json.js';
import { ADMIN, LEDGER, type Member, SERVER } from '../../shared/base/names.js';
import { inSlices, type Work } from '../../shared/base/slices.js';
import { Handles } from '../../shared/state/handles.js';
import type { MemberView } from '../../shared/state/member-view.js';
import { type Host, type Source, UNKNOWN_AUTHOR } from '../../shared/state/source.js';
import {
  ADMIN_CALLER,
  accessOf,
  assertAnnotatable,
  assertReadable,
  assertWritable,
  type Caller,
} from '../engine/admission/access.js';
import { serverClientId } from '../engine/admission/client-ids.js';
import type { WorkspaceState } from '../engine/contents/contents.js';
import { type Directory, type MemberRecord, memberOf } from '../engine/contents/directory.js';
import type { Document } from '../engine/contents/document.js';
import type { Leases } from '../engine/contents/leases.js';
import type { StoredBlob } from '../storage/records.js';
import { Quota } from './quota.js';

function notInHandlers(): never {
  throw new CoslateError('internal', 'A handler can neither call an operation nor subscribe.');
}

/** Thrown through a handler that needs a large document which is not built yet. It is run again once that is. */
export class NotBuilt extends Error {
  constructor(readonly document: { readonly name: string; load(): Work<unknown> }) {
    super(`"${document.name}" is not built yet.`);
  }
}

/** Marks a request whose caller has sent all of a blob, which the store is holding. No JSON can have this key. */
export const RECEIVED = Symbol('received');

/** What one operation may see and do. Its writes go into the open commit, under its caller's name. */
export class Context<P extends WorkspaceState = WorkspaceState> {
  readonly workspace: P;
  readonly caller: Caller;
  readonly directory: Directory;
  readonly now: number;
  /** The partitions that the answer may be about. */
  readonly partitions = new Set<string>();
  readonly quota: Quota;
  /** The blob that came with the request. */
  readonly received: StoredBlob | undefined;
  /** The revision of the request's `ifUnchanged`: that at which its caller read what it decides on. */
  readonly readAt: number | undefined;
  readonly #host: Host;
  readonly #canRunAgain: boolean;

  /** With `canRunAgain`, it throws `NotBuilt` rather than build a large document at once. */
  constructor(workspace: P, caller: Caller, canRunAgain = false, received?: StoredBlob, readAt?: number) {
    this.readAt = readAt;
    this.received = received;
    this.#canRunAgain = canRunAgain;
    const { runtime, limits } = workspace.environment;
    this.workspace = workspace;
    this.caller = caller;
    this.directory = workspace.contents.directory;
    this.now = runtime.now();
    this.quota = new Quota(workspace);
    this.#host = { runtime, limits, call: notInHandlers, transact: (action) => action() };
  }

  /** Runs large work in slices. Other workspaces are served in between, and this one waits. */
  run<T>(work: Work<T>): Promise<T> {
    return inSlices(this.#host.runtime, work);
  }

  /** Has something that is derived from a partition built in slices, if the handler can be run again after that. */
  buildFirst(name: string, build: (doc: Y.Doc) => Work<unknown>): void {
    if (!this.#canRunAgain) return;
    const { contents } = this.workspace;
    throw new NotBuilt({
      name,
      *load() {
        return yield* build(yield* contents.document(name).load());
      },
    });
  }

  /** A partition as the caller may use it. */
  source(name: string): Source {
    assertReadable(this.directory, this.caller, name);
    this.partitions.add(name);
    return this.#source(name, () => assertWritable(this.caller, name));
  }

  /** Refuses a reader at once, even where the write would turn out to change nothing. */
  writable(name: string): Source {
    const source = this.source(name);
    assertWritable(this.caller, name);
    return source;
  }

  /** Like `writable`, but a commenter passes too. So write nothing through it but comments and suggestions. */
  annotatable(name: string): Source {
    this.source(name);
    assertAnnotatable(this.caller, name);
    return this.privileged(name);
  }

  /** Throws if there is no such member. */
  member(name: string): MemberRecord {
    const member = this.directory.members.get(name);
    if (member) return member;
    throw new CoslateError('not_found', `There is no member ${quote(name)} in this workspace.`);
  }

  partition(name: string): Handles {
    return new Handles(this.source(name));
  }

  /** A partition with the server's own rights. The handler answers for what the caller learns from it. */
  privileged(name: string): Source {
    return this.#source(name, () => {});
  }

  get leases(): Leases {
    return this.workspace.contents.leases;
  }

  get ledger(): Handles {
    return new Handles(this.privileged(LEDGER));
  }

  #source(name: string, beforeWrite: () => void): Source {
    const { directory, caller } = this;
    const { contents } = this.workspace;
    const open = (): Document => {
      const document = contents.document(name);
      if (this.#canRunAgain && document.slowToBuild) throw new NotBuilt(document);
      return document;
    };
    return {
      name,
      host: this.#host,
      get doc() {
        return open().doc;
      },
      authorOf: (client) => directory.authors(name).get(`${client}`)?.member ?? UNKNOWN_AUTHOR,
      clientOf: (author) => serverClientId(directory, this.#host.runtime, author, name),
      write: ({ kind }, change) => {
        beforeWrite();
        open();
        const client = serverClientId(directory, this.#host.runtime, caller.name, name);
        contents
          .edit(name)
          .write(caller.name, client, (transaction) => this.quota.watch(name, kind === 'doc', transaction, change));
      },
      watch: notInHandlers,
    };
  }
}

/** For what the server writes by itself, such as the end of a claim that ran out. */
export const asServer = (workspace: WorkspaceState): Context =>
  new Context(workspace, { ...ADMIN_CALLER, name: SERVER });

export const readableBy = (directory: Directory, member: Member): string[] =>
  accessOf(directory, member)
    .partitions.map(({ name }) => name)
    .sort(compareText);

/** The workspace as the caller's replica would show it. */
export function memberView(context: Context): MemberView {
  if (context.caller.name === ADMIN)
    throw new CoslateError('forbidden', "The admin key has no context of its own. Use a member's token.");
  const names = readableBy(context.directory, context.caller);
  return { member: () => context.caller, partitions: () => names, source: (name) => context.source(name) };
}

/** Whose context is asked for. Only the admin key, which reads everything, may ask for another's. */
export function subjectOf({ caller }: Context, member: string | undefined): string {
  if (caller.name !== ADMIN && (member ?? caller.name) !== caller.name)
    throw new CoslateError('forbidden', "Only the admin key may read another member's context.");
  if (caller.name === ADMIN && member === undefined)
    throw new CoslateError('invalid_input', 'The admin key has no context of its own. Name a member.');
  return member ?? caller.name;
}

/** A context with a member's rights. Check first that the caller may have them, as `subjectOf` does. */
export function actingAs<W extends WorkspaceState>(context: Context<W>, name: string): Context<W> {
  const record = context.member(name);
  const { workspace, caller } = context;
  // A person's agent has a lower role than the person's record says.
  if (caller.name === name) return new Context(workspace, caller);
  return new Context(workspace, { ...memberOf(name, record), since: record.since, expiresAt: null });
}

/** For an operation that only reads a member's own context: the caller's, or the one that the admin key names. */
export const readingAs = (context: Context, member: string | undefined): Context =>
  member === undefined ? context : actingAs(context, subjectOf(context, member));
