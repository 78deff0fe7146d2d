// A STAND-IN for your product's sign-in. It asks for no password, so anyone can be Ann. In a product, take the user from
// your session, check that they may open the workspace, and keep the key in your secret store. Or let your identity
// provider issue the JWTs.
import { randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { MemberKind, Role } from 'coslate';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';

export const ISSUER = 'example-app';
export const AUDIENCE = 'coslate';

type User = { sub: string; name: string; role: Role; kind?: MemberKind };

const USERS: User[] = [
  { sub: 'ann', name: 'Ann Lee', role: 'editor' },
  { sub: 'olena', name: 'Олена Коваль', role: 'editor' },
];

export function userOf(request: IncomingMessage): User | undefined {
  const claimed = new URL(request.url ?? '', 'http://app').searchParams.get('user');
  return USERS.find(({ sub }) => sub === claimed);
}

const { privateKey, publicKey } = await generateKeyPair('ES256');
const kid = randomUUID();

/** The public key, which Coslate fetches. */
export const jwks = { keys: [{ ...(await exportJWK(publicKey)), kid }] };

/** The claims `workspace` and `role` let the user join, and `name` is their display name. */
export function jwtFor(user: User, workspace: string): Promise<string> {
  return new SignJWT({ ...user, workspace })
    .setProtectedHeader({ alg: 'ES256', kid })
    .setIssuer(ISSUER)
    .setAudience(AUDIENCE)
    .setIssuedAt()
    .setExpirationTime('15m')
    .sign(privateKey);
}
