import { createHash, randomUUID } from 'node:crypto';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { onTestFinished } from 'vitest';
import { startWorld, WORKSPACE, type WorldOptions } from './world.js';

export const AUDIENCE = 'coslate';

export async function newKey(kid: string | null = randomUUID(), alg = 'ES256') {
  const { privateKey, publicKey } = await generateKeyPair(alg);
  const header = { alg, ...(kid !== null && { kid }) };
  return { privateKey, header, jwk: { ...(await exportJWK(publicKey)), ...header } };
}

/** A sign-in service on loopback: its keys, and enough of OAuth for an MCP host. */
export async function startIssuer() {
  const issuer = {
    url: '',
    /** It publishes all of these, and signs with the first. */
    keys: [await newKey()],
    fetches: 0,
    down: false,
    /** The claims of whoever is signed in at the service when an MCP host asks. */
    user: {} as Record<string, unknown>,

    /** A claim that is undefined is left out. */
    sign(claims: Record<string, unknown>, key = issuer.keys[0]) {
      const usual = { iss: issuer.url, aud: AUDIENCE, exp: Math.floor(Date.now() / 1000) + 3600 };
      return new SignJWT({ ...usual, ...claims }).setProtectedHeader(key.header).sign(key.privateKey);
    },

    /** A JWT that joins the test's workspace. */
    joining: (sub: string, claims: Record<string, unknown> = {}) =>
      issuer.sign({ sub, workspace: WORKSPACE, role: 'editor', ...claims }),
  };

  const grants = new Map<string, URLSearchParams>();
  async function answer(request: IncomingMessage) {
    const { pathname, searchParams } = new URL(request.url ?? '', issuer.url);
    if (pathname === '/jwks') {
      issuer.fetches++;
      return issuer.down ? undefined : { keys: issuer.keys.map(({ jwk }) => jwk) };
    }
    if (pathname === '/.well-known/oauth-authorization-server') {
      return {
        issuer: issuer.url,
        authorization_endpoint: `${issuer.url}/authorize`,
        token_endpoint: `${issuer.url}/token`,
        registration_endpoint: `${issuer.url}/register`,
        response_types_supported: ['code'],
        code_challenge_methods_supported: ['S256'],
      };
    }
    if (pathname === '/register') return { ...JSON.parse(await text(request)), client_id: 'host' };
    if (pathname === '/authorize') {
      const code = randomUUID();
      grants.set(code, searchParams);
      return { code };
    }
    const form = new URLSearchParams(await text(request));
    const grant = grants.get(form.get('code') ?? '');
    const challenge = createHash('sha256').update(form.get('code_verifier') ?? '');
    if (grant?.get('code_challenge') !== challenge.digest('base64url')) return undefined;
    return { token_type: 'Bearer', access_token: await issuer.sign({ ...issuer.user, aud: grant.get('resource') }) };
  }

  const server = createServer(async (request, response) => {
    const body = await answer(request);
    response.writeHead(body ? 200 : 503, { 'content-type': 'application/json' }).end(JSON.stringify(body ?? {}));
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close().closeAllConnections());
  issuer.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const options = { jwksUrl: `${issuer.url}/jwks`, jwtIssuer: issuer.url, jwtAudience: AUDIENCE };
  const flags = ['--jwks-url', options.jwksUrl, '--jwt-issuer', issuer.url, '--jwt-audience', AUDIENCE];
  return Object.assign(issuer, { options, flags });
}

/** A server that takes an issuer's JWTs, with a workspace whose one member is `owner`. */
export async function worldWithIssuer(options: WorldOptions = {}, setup = {}) {
  const issuer = await startIssuer();
  const world = await startWorld({ ...issuer.options, ...options });
  await world.create(['owner'], setup);
  return { issuer, world };
}

/** One request, with no retry. */
export async function post(url: string, jwt: string, operation = 'member.self', input = {}, workspace = WORKSPACE) {
  const response = await fetch(`${url}/v1/workspaces/${workspace}/${operation}`, {
    method: 'POST',
    headers: { authorization: `Bearer ${jwt}`, 'content-type': 'application/json' },
    body: JSON.stringify(input),
  });
  return { status: response.status, body: await response.json() };
}
