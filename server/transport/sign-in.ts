import { CoslateError, quote } from '../../shared/base/errors.js';
import { INPUT_LIMITS } from '../../shared/base/limits.js';
import { kindSchema, roleSchema } from '../../shared/base/names.js';
import type { Claims, Issuer } from '../base/issuer.js';
import type { Environment } from '../base/runtime.js';
import { isJwt } from '../base/tokens.js';
import { type Credential, credentialOf } from '../engine/admission/access.js';
import { tidyDisplayName } from '../engine/contents/display-names.js';
import { identityOf, memberFor } from '../engine/contents/identities.js';
import type { Registry } from '../engine/registry.js';
import { type Arrival, arrive } from '../operations/sign-in.js';
import type { OriginOptions } from './origins.js';

export interface SignInOptions {
  /** Where your sign-in service publishes its keys. With `jwtIssuer` and `jwtAudience`, its JWTs work as tokens. */
  readonly jwksUrl?: string | undefined;
  /** The `iss` that a JWT must have. */
  readonly jwtIssuer?: string | undefined;
  /** The `aud` that a JWT must have, unless it is an MCP host's. */
  readonly jwtAudience?: string | undefined;
  /**
   * The address of `/mcp` as MCP hosts reach it, which is the audience of their JWTs. By default it is under the
   * server's own address, or with `https` under a name in `allowHosts`.
   */
  readonly mcpUrl?: string | undefined;
}

function webAddress(text: string, what: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password && !url.hash) return url;
  throw new CoslateError('invalid_input', `The ${what} must be an http or https address, with no password.`);
}

function checkMcpUrl(text: string): string {
  const { origin, pathname, search } = webAddress(text, 'MCP URL');
  if (!search && /\/mcp\/?$/.test(pathname)) return `${origin}${pathname.replace(/\/$/, '')}`;
  throw new CoslateError('invalid_input', `The MCP URL ${quote(text)} must end in /mcp, with no workspace after it.`);
}

/** Checks the options, and gives the issuer if they name one. */
export async function openIssuer(
  { jwksUrl, jwtIssuer, jwtAudience, mcpUrl }: SignInOptions,
  environment: Pick<Environment, 'runtime' | 'logger'>,
): Promise<Issuer | undefined> {
  if ((jwksUrl ?? jwtIssuer ?? jwtAudience ?? mcpUrl) === undefined) return undefined;
  if (!jwksUrl || !jwtIssuer || !jwtAudience || typeof jwtIssuer !== 'string' || typeof jwtAudience !== 'string') {
    throw new CoslateError(
      'invalid_input',
      'Signing in with JWTs needs all of --jwks-url, --jwt-issuer and --jwt-audience (jwksUrl, jwtIssuer, jwtAudience), each as a text that is not empty.',
    );
  }
  if (mcpUrl !== undefined && `${jwtAudience}/`.startsWith(`${checkMcpUrl(mcpUrl)}/`))
    throw new CoslateError('invalid_input', 'The MCP URL is the audience of MCP hosts. Choose another --jwt-audience.');
  const url = webAddress(jwksUrl, 'JWKS URL');
  const { Issuer } = await import('../base/issuer.js');
  return new Issuer(jwtIssuer, url, environment);
}

/** Never from a request's `Host`, or a JWT for another server of the same issuer could be made to fit. */
function mcpUrlsOf({ mcpUrl, allowHosts = [] }: SignInOptions & OriginOptions, own: string): URL[] {
  if (mcpUrl !== undefined) return [new URL(checkMcpUrl(mcpUrl))];
  const named = allowHosts.map((host) => `https://${host}`).filter((origin) => URL.canParse(origin));
  return [...named, own, own.replace('//127.0.0.1:', '//localhost:')].map((origin) => new URL('/mcp', origin));
}

function nameIn({ name, iat = 0 }: Claims): Arrival['named'] {
  if (typeof name !== 'string') return undefined;
  const tidy = tidyDisplayName(name.slice(0, INPUT_LIMITS.displayNameLength).replace(/[\ud800-\udbff]$/, ''));
  return tidy ? { name: tidy, at: iat } : undefined;
}

/** Turns what a caller shows into a credential. A token is left to the workspace, and a JWT is verified here. */
export class SignIn {
  readonly #registry: Registry;
  readonly #issuer: Issuer | undefined;
  readonly #audience: string;
  readonly #options: SignInOptions & OriginOptions;
  #mcpUrls: readonly URL[] = [];

  constructor(registry: Registry, issuer: Issuer | undefined, options: SignInOptions & OriginOptions) {
    this.#registry = registry;
    this.#issuer = issuer;
    this.#audience = options.jwtAudience ?? '';
    this.#options = options;
  }

  /** Call it once the server listens on `url`. It does not wait for the key server, which may start later. */
  start(url: string): void {
    if (!this.#issuer) return;
    this.#mcpUrls = mcpUrlsOf(this.#options, url);
    this.#issuer.keys.start();
  }

  close(): void {
    this.#issuer?.keys.close();
  }

  get takesJwts(): boolean {
    return this.#issuer !== undefined;
  }

  /** Throws for a JWT that no workspace would take. */
  async check(secret: string | undefined): Promise<void> {
    if (secret && isJwt(secret)) await this.#issuer?.verify(secret, [this.#audience]);
  }

  /** A JWT may join the workspace on the way. Over MCP, whoever holds one acts as an agent. */
  async credentialFor(secret: string, workspace: string, over?: 'mcp'): Promise<Credential> {
    const issuer = this.#issuer;
    if (!issuer || !isJwt(secret)) return credentialOf(secret);
    const forHosts = over ? this.#mcpUrls.flatMap(({ href }) => [href, `${href}/${workspace}`]) : [];
    const claims = await issuer.verify(secret, [this.#audience, ...forHosts]);
    if (!over && [claims.aud].flat().some((audience) => this.#isForHosts(audience)))
      throw issuer.refusal('it has the audience of MCP hosts, so it works only over MCP');
    if (claims.workspace !== undefined && claims.workspace !== workspace)
      throw issuer.refusal('its "workspace" claim names another workspace');

    const loaded = await this.#registry.get(workspace).catch((error) => {
      // Every user of the issuer has a JWT, and must not learn with it which workspaces there are.
      const hidden = claims.workspace === undefined && error instanceof CoslateError && error.code === 'not_found';
      throw hidden ? issuer.refusal('there is no such workspace') : error;
    });
    const identity = identityOf(issuer.name, claims.sub);
    await arrive(loaded, { identity, joinAs: this.#joinAs(claims), named: nameIn(claims) });
    // Only the log goes by this look from outside the loop. Each use of the credential decides for itself.
    if (memberFor(loaded.contents.directory, identity) === undefined)
      issuer.logRefusal(
        'its subject was removed, or is no member and lacks a "workspace", "role" or "kind" to join with',
      );
    const expiresAt = Math.min(Math.ceil(claims.exp * 1000), Number.MAX_SAFE_INTEGER);
    return { identity, expiresAt, asAgent: over === 'mcp' };
  }

  /** The protected-resource metadata (RFC 9728) of `/mcp` or `/mcp/<workspace>`, and where it is published. */
  mcpMetadata(host: string | undefined, workspace: string | undefined): { url: string; body: object } | undefined {
    const base = this.#mcpUrls.find((url) => url.host === host) ?? this.#mcpUrls[0];
    if (!base || !this.#issuer) return undefined;
    const path = workspace === undefined ? base.pathname : `${base.pathname}/${workspace}`;
    return {
      url: `${base.origin}/.well-known/oauth-protected-resource${path}`,
      body: {
        resource: `${base.origin}${path}`,
        resource_name: 'Coslate',
        authorization_servers: [this.#issuer.name],
        bearer_methods_supported: ['header'],
      },
    };
  }

  #isForHosts(audience: unknown): boolean {
    return this.#mcpUrls.some(({ href }) => typeof audience === 'string' && `${audience}/`.startsWith(`${href}/`));
  }

  /** Some issuers put a `role` of their own in every JWT, so a strange one only fails to join. */
  #joinAs({ workspace, role: claimedRole, kind: claimedKind }: Claims): Arrival['joinAs'] {
    if (workspace === undefined) return undefined;
    const [role, kind] = [roleSchema.safeParse(claimedRole).data, kindSchema.safeParse(claimedKind ?? 'human').data];
    return role && kind && { role, kind };
  }
}
