import { checkName } from '../../shared/protocol/name-rule.js';
import { serverAddress } from './address.js';

/** A link that opens a workspace in the browser. The token is in the fragment, which browsers send to no server. */
export function inviteLink(url: string, workspace: string, token: string): string {
  const fragment = new URLSearchParams({ workspace: checkName(workspace, 'workspace'), token });
  return `${serverAddress(url, 'http')}/#${fragment}`;
}
