import { CoslateError, quote } from '../../shared/protocol/errors.js';
import { LEDGER, SERVER, SHARED } from '../../shared/protocol/names.js';
import { Partition } from '../../shared/state/partition.js';
import { type Host, type Source, UNKNOWN_AUTHOR } from '../../shared/state/source.js';
import type { ArticleSources } from '../../shared/workflow/article/layout.js';
import { ADMIN_CALLER, assertReadable, assertWritable, type Caller } from '../workspace/access.js';
import { scribeOf } from '../workspace/client-ids.js';
import type { Directory, MemberRecord } from '../workspace/directory.js';
import type { Place } from '../workspace/workspace.js';
import { Room } from './room.js';

function notInHandlers(): never {
  throw new CoslateError('internal', 'A handler can neither call an operation nor subscribe.');
}

/** What one operation may see and do. Its writes go into the open commit, under its caller's name. */
export class Context<P extends Place = Place> {
  readonly workspace: P;
  readonly caller: Caller;
  readonly directory: Directory;
  readonly now: number;
  /** The partitions that the answer may be about. */
  readonly partitions = new Set<string>();
  readonly room: Room;
  readonly #host: Host;

  constructor(workspace: P, caller: Caller) {
    const { runtime, limits } = workspace.environment;
    this.workspace = workspace;
    this.caller = caller;
    this.directory = workspace.contents.directory;
    this.now = runtime.now();
    this.room = new Room(workspace);
    this.#host = { runtime, limits, call: notInHandlers, transact: (action) => action() };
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

  /** Throws if there is no such member. */
  member(name: string): MemberRecord {
    const member = this.directory.members.get(name);
    if (member) return member;
    throw new CoslateError('not_found', `There is no member ${quote(name)} in this workspace.`);
  }

  partition(name: string): Partition {
    return new Partition(this.source(name));
  }

  /** A partition with the server's own rights. The handler answers for what the caller learns from it. */
  privileged(name: string): Source {
    return this.#source(name, () => {});
  }

  get ledger(): Partition {
    return new Partition(this.privileged(LEDGER));
  }

  get article(): ArticleSources {
    return { shared: this.source(SHARED), ledger: this.privileged(LEDGER), member: () => this.caller };
  }

  #source(name: string, beforeWrite: () => void): Source {
    const { directory, caller } = this;
    const { contents } = this.workspace;
    return {
      name,
      host: this.#host,
      get doc() {
        return contents.document(name).doc;
      },
      authorOf: (client) => directory.authors(name).get(`${client}`)?.member ?? UNKNOWN_AUTHOR,
      write: ({ kind }, change) => {
        beforeWrite();
        const client = scribeOf(directory, this.#host.runtime, caller.name, name);
        contents
          .edit(name)
          .write(caller.name, client, (transaction) => this.room.watch(name, kind === 'doc', transaction, change));
      },
      watch: notInHandlers,
    };
  }
}

/** For what the server writes by itself, such as the end of a claim that ran out. */
export const asServer = (place: Place): Context => new Context(place, { ...ADMIN_CALLER, name: SERVER });
