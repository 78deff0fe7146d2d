import { pointOf, type When } from '../../shared/history/when.js';
import { ADMIN, checkName } from '../../shared/protocol/name-rule.js';
import type { Call, CallOptions, Input, Result } from '../../shared/protocol/operations/table.js';
import type { WorkspaceInfo } from '../../shared/protocol/operations/workspace.js';
import type { PartitionState } from '../../shared/state/partition.js';
import { Timeline } from '../history/timeline.js';
import { type Post, poster } from './http.js';
import { shownOnce } from './management.js';
import { filesFromWire, filesToWire, type Snapshot, type SnapshotOptions } from './snapshot.js';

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
  readonly epoch: string;
  /** Each member's first token, by name. */
  readonly tokens: Readonly<Record<Name, string>>;
}

export interface ForkOptions extends AdminCallOptions {
  /** By default, now. */
  readonly at?: When | undefined;
  /** With false, private and team partitions start empty. */
  readonly private?: boolean | undefined;
}

export interface ForkedWorkspace extends Omit<CreatedWorkspace, 'created'> {
  /** The commit of the original that it was made from. */
  readonly at: { readonly revision: number; readonly time: number };
}

type NewMember = NonNullable<WorkspaceSetup['members']>[number];

const byMember = (tokens: readonly Result<'token.create'>[]): Readonly<Record<string, string>> =>
  Object.freeze(Object.fromEntries(tokens.map(shownOnce).map(({ member, token }) => [member, token])));

/** One workspace, as the operator sees it. */
export class AdminWorkspace extends Timeline {
  readonly name: string;
  /** Runs any operation of the table. */
  readonly call: Call;

  /** @internal */
  constructor(post: Post, name: string) {
    checkName(name, 'workspace');
    const call: Call = (operation, input, options) => post(`workspaces/${name}/${operation}`, input, options);
    super(call, () => ({ name: ADMIN, role: 'owner', kind: 'human' }));
    this.name = name;
    this.call = call;
  }

  /** All that a partition's handles hold. The admin key reads every partition. */
  async read(partition = 'shared', options?: CallOptions): Promise<PartitionState> {
    return (await this.call('state.read', { partition }, options)).state;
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

  async exportMarkdown(options?: CallOptions): Promise<string> {
    return (await this.call('article.export', {}, options)).markdown;
  }

  async snapshot({ private: withPrivate, history, ...options }: SnapshotOptions = {}): Promise<Snapshot> {
    const { at, files } = await this.call('workspace.snapshot', { private: withPrivate, history }, options);
    return Object.freeze({ revision: at, files: filesFromWire(files) });
  }
}

/** The operator's client. It works over HTTP and holds no replica. */
export class Admin {
  readonly #post: Post;

  /** @internal */
  constructor({ url, adminKey }: AdminOptions) {
    this.#post = poster(url, adminKey);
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
    { files }: Pick<Snapshot, 'files'>,
    { as, ...options }: AdminCallOptions & { as?: string | undefined } = {},
  ): Promise<Result<'workspace.load'>> {
    const name = as === undefined ? undefined : checkName(as, 'workspace');
    return this.#post('workspace.load', { files: filesToWire(files), name }, options);
  }

  /** Makes a new workspace from another as it is, or was at a point. It has the present members, with new tokens. */
  async forkWorkspace(
    from: string,
    name: string,
    { at, private: withPrivate, ...options }: ForkOptions = {},
  ): Promise<ForkedWorkspace> {
    const input = { from, name, at: at === undefined ? undefined : pointOf(at), private: withPrivate };
    const { tokens, ...forked } = await this.#post<Result<'workspace.fork'>>('workspace.fork', input, options);
    return Object.freeze({ ...forked, tokens: byMember(tokens) });
  }

  async listWorkspaces(options?: AdminCallOptions): Promise<readonly WorkspaceInfo[]> {
    return (await this.#post<Result<'workspace.list'>>('workspace.list', {}, options)).workspaces;
  }

  /** Deletes a workspace with all its history. */
  async deleteWorkspace(name: string, options?: AdminCallOptions): Promise<void> {
    await this.#post('workspace.delete', { name: checkName(name, 'workspace') }, options);
  }

  workspace(name: string): AdminWorkspace {
    return new AdminWorkspace(this.#post, name);
  }
}

export function createAdmin(options: AdminOptions): Admin {
  return new Admin(options);
}
