import { CoslateError } from '../shared/base/errors.js';
import type { Member, MemberKind, Role } from '../shared/base/names.js';
import { CALL_OPTIONS, onlyOptions } from '../shared/base/options.js';
import type { TokenInfo } from '../shared/protocol/operations/access.js';
import type { Call, CallOptions, Input, Result } from '../shared/protocol/operations/table.js';

/** A token, which is shown this once, and the id by which it is listed and revoked. */
export interface NewToken extends TokenInfo {
  /** The secret to pass to `connect`. The server cannot show it again. */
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
  /** What people call it, in any script. By default it goes by its name. */
  readonly displayName?: string | undefined;
}

export function newTokenOf({ id, member, createdAt, expiresAt, token }: Result<'token.create'>): NewToken {
  if (token !== null) return Object.freeze({ id, member, createdAt, expiresAt, token });
  throw new CoslateError(
    'already_exists',
    `This request took effect earlier, and the token of "${member}" (id ${id}) is shown only once. Revoke it and make another.`,
    { details: { tokenId: id } },
  );
}

/** A workspace's members. Only owners and the admin key change them. */
export class Members {
  readonly #call: Call;

  /** @internal */
  constructor(call: Call) {
    this.#call = call;
  }

  /** Gives every member, with its role, kind and display name. */
  async list(options?: CallOptions): Promise<readonly Member[]> {
    return (await this.#call('member.list', {}, options)).members;
  }

  /** Adds a member and gives its first token. */
  async add(name: string, options?: MemberOptions): Promise<NewToken> {
    const known = onlyOptions('members.add', options, ['role', 'kind', 'displayName', 'ttlMs', ...CALL_OPTIONS]);
    const { role, kind, displayName, ttlMs, ...terms } = known;
    return newTokenOf(await this.#call('member.add', { name, role, kind, displayName, ttlMs }, terms));
  }

  /** Changes a member's role, on its live connections too. */
  async setRole(name: string, role: Role, options?: CallOptions): Promise<void> {
    await this.#call('member.setRole', { name, role }, options);
  }

  /**
   * Changes what people call a member, or with null takes that away, and gives the member. A display name that looks
   * like another member's is followed by the member's own name, as in `Ann Lee (ann2)`.
   */
  async setDisplayName(name: string, displayName: string | null, options?: CallOptions): Promise<Member> {
    return (await this.#call('member.setDisplayName', { name, displayName }, options)).member;
  }

  /** Removes a member with its tokens and its private partition. What it wrote elsewhere stays. */
  async remove(name: string, options?: CallOptions): Promise<void> {
    await this.#call('member.remove', { name }, options);
  }

  /**
   * Adds the member that JWTs with this `sub` stand for, ahead of its first sign-in or after its removal, and gives it.
   * It is a `human` unless `kind` is given. One that is a member already stays as it is.
   */
  async enroll(subject: string, options?: Omit<MemberOptions, 'ttlMs'>): Promise<Member> {
    const known = onlyOptions('members.enroll', options, ['role', 'kind', 'displayName', ...CALL_OPTIONS]);
    const { role, kind, displayName, ...terms } = known;
    return (await this.#call('member.enroll', { subject, role, kind, displayName }, terms)).member;
  }

  /** Gives the member that JWTs with this `sub` stand for, if there is one. For owners and the admin key. */
  async find(subject: string, options?: CallOptions): Promise<Member | undefined> {
    return (await this.#call('member.find', { subject }, options)).member ?? undefined;
  }

  /** Gives the names of the removed members whose JWTs cannot join again. For owners and the admin key. */
  async listRemoved(options?: CallOptions): Promise<readonly string[]> {
    return (await this.#call('member.listRemoved', {}, options)).names;
  }

  /** Lets a removed member join again with a JWT, in the role that the JWT names. */
  async allow(name: string, options?: CallOptions): Promise<void> {
    await this.#call('member.allow', { name }, options);
  }
}

/** A workspace's teams. Only owners and the admin key change them. */
export class Teams {
  readonly #call: Call;

  /** @internal */
  constructor(call: Call) {
    this.#call = call;
  }

  /** Gives the teams that the caller may read, with their members. With `all`, an owner gets every team. */
  async list({
    all,
    ...options
  }: CallOptions & { readonly all?: boolean | undefined } = {}): Promise<
    readonly { readonly name: string; readonly members: readonly string[] }[]
  > {
    return (await this.#call('team.list', { all }, options)).teams;
  }

  /** Adds members to a team, which is created if it is missing. */
  async add(team: string, members: string[], options?: CallOptions): Promise<void> {
    await this.#call('team.add', { team, members }, options);
  }

  /** Takes members out of a team. They can no longer read its partition. */
  async remove(team: string, members: string[], options?: CallOptions): Promise<void> {
    await this.#call('team.remove', { team, members }, options);
  }

  /** Deletes a team and its partition. */
  async delete(team: string, options?: CallOptions): Promise<void> {
    await this.#call('team.delete', { team }, options);
  }
}

/** The tokens with which members connect. */
export class Tokens {
  readonly #call: Call;

  /** @internal */
  constructor(call: Call) {
    this.#call = call;
  }

  /** Lists tokens, without their secrets. Owners see everyone's, and other members their own. */
  async list(member?: string, options?: CallOptions): Promise<readonly TokenInfo[]> {
    return (await this.#call('token.list', { member }, options)).tokens;
  }

  /** Makes another token for a member. Only that member and the admin key may. */
  async create(member: string, options?: TokenOptions): Promise<NewToken> {
    const { ttlMs, ...terms } = onlyOptions('tokens.create', options, ['ttlMs', ...CALL_OPTIONS]);
    return newTokenOf(await this.#call('token.create', { member, ttlMs }, terms));
  }

  /** Makes a token last `ttlMs` from now, or with null until it is revoked. For owners and the admin key. */
  setExpiry(id: string, ttlMs: number | null, options?: CallOptions): Promise<TokenInfo> {
    return this.#call('token.setExpiry', { id, ttlMs }, options);
  }

  /** Revokes a token by its id, and closes its connections. */
  async revoke(id: string, options?: CallOptions): Promise<void> {
    await this.#call('token.revoke', { id }, options);
  }
}

/** A workspace's members, teams, tokens and settings. The server checks the caller's role. */
export class Management {
  /** Lists, adds and removes the workspace's members. */
  readonly members: Members;
  /** Lists and changes teams. Each team has a partition that only its members read. */
  readonly teams: Teams;
  /** Lists, creates and revokes the tokens with which members connect. */
  readonly tokens: Tokens;
  readonly #call: Call;

  /** @internal */
  constructor(call: Call) {
    this.#call = call;
    this.members = new Members(call);
    this.teams = new Teams(call);
    this.tokens = new Tokens(call);
  }

  /** Changes settings. With `humanApproval`, only a human may approve a section. For owners and the admin key. */
  async configure(settings: Input<'workspace.configure'>, options?: CallOptions): Promise<void> {
    await this.#call('workspace.configure', settings, options);
  }
}
