import { CoslateError } from '../../shared/protocol/errors.js';
import type { Member, MemberKind, Role } from '../../shared/protocol/names.js';
import type { TokenInfo } from '../../shared/protocol/operations/access.js';
import type { Call, CallOptions, Input, Result } from '../../shared/protocol/operations/table.js';

/** A token, which is shown this once, and the id by which it is listed and revoked. */
export interface NewToken extends TokenInfo {
  readonly token: string;
}

export interface TokenOptions extends CallOptions {
  /** How long the token lasts. By default, until it is revoked. */
  readonly ttlMs?: number | undefined;
}

export interface MemberOptions extends TokenOptions {
  /** By default `editor`. */
  readonly role?: Role | undefined;
  /** By default `agent`. */
  readonly kind?: MemberKind | undefined;
}

export function shownOnce({ id, member, createdAt, expiresAt, token }: Result<'token.create'>): NewToken {
  if (token !== null) return Object.freeze({ id, member, createdAt, expiresAt, token });
  throw new CoslateError(
    'already_exists',
    `This request took effect earlier, and the token of "${member}" (id ${id}) is shown only once. Revoke it and make another.`,
    { details: { tokenId: id } },
  );
}

export class Members {
  readonly #call: Call;

  /** @internal */
  constructor(call: Call) {
    this.#call = call;
  }

  async list(options?: CallOptions): Promise<readonly Member[]> {
    return (await this.#call('member.list', {}, options)).members;
  }

  /** Adds a member and gives its first token. */
  async add(name: string, { role, kind, ttlMs, ...options }: MemberOptions = {}): Promise<NewToken> {
    return shownOnce(await this.#call('member.add', { name, role, kind, ttlMs }, options));
  }

  async setRole(name: string, role: Role, options?: CallOptions): Promise<void> {
    await this.#call('member.setRole', { name, role }, options);
  }

  /** Removes a member with its tokens and its private partition. What it wrote elsewhere stays. */
  async remove(name: string, options?: CallOptions): Promise<void> {
    await this.#call('member.remove', { name }, options);
  }
}

export class Teams {
  readonly #call: Call;

  /** @internal */
  constructor(call: Call) {
    this.#call = call;
  }

  /** The teams that the caller may read. */
  async list(
    options?: CallOptions,
  ): Promise<readonly { readonly name: string; readonly members: readonly string[] }[]> {
    return (await this.#call('team.list', {}, options)).teams;
  }

  /** Adds members to a team, which is created if it is missing. */
  async add(team: string, members: string[], options?: CallOptions): Promise<void> {
    await this.#call('team.add', { team, members }, options);
  }

  async remove(team: string, members: string[], options?: CallOptions): Promise<void> {
    await this.#call('team.remove', { team, members }, options);
  }

  /** Deletes a team and its partition. */
  async delete(team: string, options?: CallOptions): Promise<void> {
    await this.#call('team.delete', { team }, options);
  }
}

export class Tokens {
  readonly #call: Call;

  /** @internal */
  constructor(call: Call) {
    this.#call = call;
  }

  async list(member?: string, options?: CallOptions): Promise<readonly TokenInfo[]> {
    return (await this.#call('token.list', { member }, options)).tokens;
  }

  /** Only the member itself and the admin key may. */
  async create(member: string, { ttlMs, ...options }: TokenOptions = {}): Promise<NewToken> {
    return shownOnce(await this.#call('token.create', { member, ttlMs }, options));
  }

  async revoke(id: string, options?: CallOptions): Promise<void> {
    await this.#call('token.revoke', { id }, options);
  }
}

/** What a replica and the admin client both have for running a workspace. The server checks the caller's role. */
export class Management {
  readonly members: Members;
  readonly teams: Teams;
  readonly tokens: Tokens;
  readonly #call: Call;

  /** @internal */
  constructor(call: Call) {
    this.#call = call;
    this.members = new Members(call);
    this.teams = new Teams(call);
    this.tokens = new Tokens(call);
  }

  async configure(settings: Input<'workspace.configure'>, options?: CallOptions): Promise<void> {
    await this.#call('workspace.configure', settings, options);
  }
}
