import { CoslateError } from '../shared/base/errors.js';
import { INPUT_LIMITS } from '../shared/base/limits.js';
import { ADMIN, checkName, type PartitionRef, partitionName } from '../shared/base/name-rule.js';
import { assertSpelling, CALL_OPTIONS, onlyOptions } from '../shared/base/options.js';
import type { Call, CallOptions, Input, Result } from '../shared/protocol/operations/table.js';
import { pointOf, type When } from '../shared/protocol/operations/when.js';
import type { WorkspaceInfo } from '../shared/protocol/operations/workspace.js';
import { gather, type SnapshotPiece } from '../shared/protocol/snapshot-stream.js';
import type { PartitionState } from '../shared/state/kinds.js';
import { delegate } from './delegate.js';
import { AdminTasks } from './features/tasks/admin-tasks.js';
import { Feed, Webhooks } from './feed.js';
import { AdminDocuments } from './files.js';
import { httpPost, type Post } from './http.js';
import { newTokenOf } from './management.js';
import { find, type SearchOptions, type SearchResults } from './replica/recall.js';
import {
  type ProgressOptions,
  type Snapshot,
  type SnapshotOptions,
  type StreamedSnapshot,
  sendSnapshot,
  takeSnapshot,
} from './snapshot.js';
import { WORKSPACE_PARTS, type WorkspaceParts } from './workspace-parts.js';

// Gives `call` the types of the features' operations, in the built declarations too.
export type {} from '../shared/features/index.js';

/** Which server to manage, and the operator's key to it. */
export interface AdminOptions {
  /** The server's address, such as `http://127.0.0.1:4455`. */
  readonly url: string;
  /** The operator's admin key. */
  readonly adminKey: string;
}

/** A request to the server as a whole is in no workspace, so no claim or revision can guard it. */
type AdminCallOptions = Pick<CallOptions, 'signal' | 'id'>;

export type WorkspaceSetup = Omit<Input<'workspace.create'>, 'name'>;

export interface CreatedWorkspace<Name extends string = string> {
  /** False if `ifMissing` found it there already. Then there are no tokens. */
  readonly created: boolean;
  /** An id that tells this workspace from any earlier one of the same name. */
  readonly epoch: string;
  /** Each member's first token, by name. */
  readonly tokens: Readonly<Record<Name, string>>;
}

export interface ForkOptions extends AdminCallOptions {
  /** The revision, time or checkpoint to copy. By default, now. */
  readonly at?: When | undefined;
  /** With false, private and team partitions start empty. */
  readonly private?: boolean | undefined;
}

export interface ForkedWorkspace extends Omit<CreatedWorkspace, 'created'> {
  /** The commit of the original that it was made from. */
  readonly at: { readonly revision: number; readonly time: number };
}

interface ListOptions extends AdminCallOptions {
  /** Only names that come after this one. */
  readonly after?: string | undefined;
  /** Only names that begin with this, in any case. */
  readonly prefix?: string | undefined;
  /** The most to give. By default, all. */
  readonly limit?: number | undefined;
}

/** How a server of release 0.1.0, which lists only all workspaces at once, refuses a page. */
const UNPAGED = /Unrecognized keys?: .*"limit"/;

function within(all: readonly WorkspaceInfo[], after = '', prefix = ''): WorkspaceInfo[] {
  const keyOf = ({ name }: WorkspaceInfo): string => name.toLowerCase();
  return all
    .filter((one) => keyOf(one) > after.toLowerCase() && keyOf(one).startsWith(prefix.toLowerCase()))
    .sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
}

type NewMember = NonNullable<WorkspaceSetup['members']>[number];

const byMember = (tokens: readonly Result<'token.create'>[]): Readonly<Record<string, string>> =>
  Object.freeze(Object.fromEntries(tokens.map(newTokenOf).map(({ member, token }) => [member, token])));

export interface AdminWorkspace extends WorkspaceParts {}

/**
 * One workspace, as the operator sees it, from `admin.workspace(name)`. Each method is a request to the server.
 * @example
 * const job = admin.workspace('job');
 * const { token } = await job.members.add('critic', { role: 'viewer' });
 */
// biome-ignore lint/suspicious/noUnsafeDeclarationMerging: `delegate` adds the methods that the interface declares.
export class AdminWorkspace {
  /** The workspace's name. */
  readonly name: string;
  /** Runs any of the server's operations by name, such as `member.list`, with the admin key. */
  readonly call: Call;
  /** The workspace's board of tasks. */
  readonly tasks: AdminTasks;
  /** Uploads and downloads files, and searches documents for an exact text. */
  readonly documents: AdminDocuments;
  readonly #post: Post;
  readonly #parts: readonly object[];

  static {
    delegate(AdminWorkspace, WORKSPACE_PARTS, (workspace) => workspace.#parts);
  }

  /** @internal */
  constructor(post: Post, name: string) {
    checkName(name, 'workspace');
    const call: Call = (operation, input, options) => post(`workspaces/${name}/${operation}`, input, options);
    this.name = name;
    this.call = call;
    this.documents = new AdminDocuments(call);
    this.tasks = new AdminTasks(call);
    this.#post = post;
    this.#parts = WORKSPACE_PARTS.map((Part) => new Part(call, () => ({ name: ADMIN, role: 'owner', kind: 'human' })));
    Object.assign(this, ...this.#parts);
  }

  /** Gives all that a partition holds, by default `shared`. The admin key reads every partition. */
  async read(partition: PartitionRef = 'shared', options?: CallOptions): Promise<PartitionState> {
    return (await this.call('state.read', { partition: partitionName(partition) }, options)).state;
  }

  /** Searches the documents, the article, the tasks and the notes of every partition, or of those that are named. */
  search(query: string, options?: SearchOptions): Promise<SearchResults> {
    return find(this.call, 'search', query, options);
  }

  /** Makes a Markdown text the article, which must be empty. Gives the ids of its sections. */
  async importMarkdown(
    markdown: string,
    { fallbackTopic, ...options }: CallOptions & { fallbackTopic?: string } = {},
  ): Promise<readonly string[]> {
    return (await this.call('article.import', { markdown, fallbackTopic }, options)).sections;
  }

  /** Drops the history before a point, but for checkpoints. Gives the earliest revision that is left. */
  async prune(before: When, options?: CallOptions): Promise<number> {
    return (await this.call('history.prune', { before: pointOf(before) }, options)).earliest;
  }

  /** Gives the article as Markdown. */
  async exportMarkdown(options?: CallOptions): Promise<string> {
    return (await this.call('article.export', {}, options)).markdown;
  }

  /** Gives a copy of the whole workspace at one revision, in memory. For a large one, use `streamSnapshot`. */
  async snapshot(options?: SnapshotOptions): Promise<Snapshot> {
    let files: Snapshot['files'] = new Map();
    const revision = await this.streamSnapshot(async (pieces) => (files = await gather(pieces)), options);
    return Object.freeze({ revision, files });
  }

  /**
   * Takes a snapshot of any size, and gives its revision. `receive` must read all the pieces of its files. If the
   * connection breaks, the pieces throw, and `receive` is called again with a new snapshot.
   */
  async streamSnapshot(
    receive: (pieces: AsyncIterable<SnapshotPiece>) => Promise<unknown>,
    options?: SnapshotOptions,
  ): Promise<number> {
    const known = onlyOptions('snapshot', options, ['private', 'history', 'onProgress', ...CALL_OPTIONS]);
    return takeSnapshot(this.#post, this.name, receive, known);
  }
}

/** The operator's client, from `createAdmin`. It works over HTTP and holds no replica, so it needs no closing. */
export class Admin {
  /** Has events sent to your own services: changes, comments, messages, ready tasks and reviews. */
  readonly webhooks: Webhooks;
  /** Reads those same events, of all workspaces, with a cursor. */
  readonly feed: Feed;
  readonly #post: Post;

  /** @internal */
  constructor({ url, adminKey }: AdminOptions) {
    this.#post = httpPost(url, adminKey);
    this.webhooks = new Webhooks(this.#post);
    this.feed = new Feed(this.#post);
  }

  /** Creates a workspace with its members, teams and initial shared state, all or nothing. */
  async createWorkspace<const Name extends string = never>(
    name: string,
    setup: Omit<WorkspaceSetup, 'members'> & { members?: (Name | (NewMember & { name: Name }))[] } = {},
    options?: AdminCallOptions,
  ): Promise<CreatedWorkspace<Name>> {
    const members = setup.members?.map((member) => (typeof member === 'string' ? { name: member } : member));
    const input = { ...setup, members, name: checkName(name, 'workspace') };
    const { created, epoch, tokens } = await this.#post<Result<'workspace.create'>>('workspace.create', input, options);
    // There is a token for each member that was named.
    return Object.freeze({ created, epoch, tokens: byMember(tokens) as Record<Name, string> });
  }

  /** Makes a new workspace of a snapshot, once the server has checked all of it. Its members have no tokens yet. */
  async loadWorkspace(
    snapshot: Pick<Snapshot, 'files'> | StreamedSnapshot,
    { as, ...options }: AdminCallOptions & ProgressOptions & { as?: string | undefined } = {},
  ): Promise<Result<'workspace.load'>> {
    const name = as === undefined ? undefined : checkName(as, 'workspace');
    return sendSnapshot(this.#post, snapshot, name, options);
  }

  /** Makes a new workspace from another as it is, or was at a point. It has the present members, with new tokens. */
  async forkWorkspace(from: string, name: string, options?: ForkOptions): Promise<ForkedWorkspace> {
    const known = onlyOptions('forkWorkspace', options, ['at', 'private', ...CALL_OPTIONS]);
    const { at, private: withPrivate, ...terms } = known;
    const input = { from, name, at: at === undefined ? undefined : pointOf(at), private: withPrivate };
    const { tokens, ...forked } = await this.#post<Result<'workspace.fork'>>('workspace.fork', input, terms);
    return Object.freeze({ ...forked, tokens: byMember(tokens) });
  }

  /**
   * The workspaces in the order of their names, ignoring case: all of them, or up to `limit`. For the next page, pass
   * the last name as `after`.
   */
  async listWorkspaces(options?: ListOptions): Promise<readonly WorkspaceInfo[]> {
    assertSpelling('listWorkspaces', options, ['after', 'prefix', 'limit']);
    const { after, prefix, limit = Infinity, ...terms } = options ?? {};
    const list = (input: object) => this.#post<Result<'workspace.list'>>('workspace.list', input, terms);
    const all: WorkspaceInfo[] = [];
    for (let next = after; ; ) {
      const input = { after: next, prefix, limit: Math.min(limit - all.length, INPUT_LIMITS.pageLength) };
      const page = await list(input).catch(async (error) => {
        if (!(error instanceof CoslateError && UNPAGED.test(error.message))) throw error;
        return { workspaces: within((await list({})).workspaces, after, prefix).slice(0, limit), next: null };
      });
      all.push(...page.workspaces);
      if (!page.next || all.length >= limit) return Object.freeze(all);
      next = page.next;
    }
  }

  /** Deletes a workspace with all its history. */
  async deleteWorkspace(name: string, options?: AdminCallOptions): Promise<void> {
    await this.#post('workspace.delete', { name: checkName(name, 'workspace') }, options);
  }

  /** One workspace's members, history and snapshots. This asks the server nothing, so it may not exist. */
  workspace(name: string): AdminWorkspace {
    return new AdminWorkspace(this.#post, name);
  }
}

/**
 * Makes the operator's client, which creates, lists and deletes workspaces.
 * @example
 * const admin = createAdmin({ url, adminKey });
 * const { tokens } = await admin.createWorkspace('job', { members: ['writer', 'reviewer'] });
 */
export function createAdmin(options: AdminOptions): Admin {
  return new Admin(options);
}
