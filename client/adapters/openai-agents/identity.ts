import type { Result } from '../../../shared/protocol/operations/table.js';
import { callOf, type Membership } from '../member.js';

const known = new WeakMap<Membership, Result<'member.self'>>();

/** Who a member is. The server is asked once. */
export async function identityOf(me: Membership): Promise<{ readonly workspace: string; readonly name: string }> {
  const self = known.get(me) ?? (await callOf(me)('member.self', {}));
  known.set(me, self);
  return self;
}

/** The workspace and the member, as a tool's result is marked with them. */
export async function nameOf(me: Membership): Promise<string> {
  const { workspace, name } = await identityOf(me);
  return `${workspace}/${name}`;
}
