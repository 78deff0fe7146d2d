import { fingerprint } from '../../base/ids.js';
import { nameFor } from '../notes/memory-name.js';

type Scope = 'app' | 'user' | 'temp' | 'session';

export const scopeOf = (key: string): Scope =>
  (['app', 'user', 'temp'] as const).find((scope) => key.startsWith(`${scope}:`)) ?? 'session';

/** The workspace that holds an ADK app's `app:` state. */
export const appWorkspace = (app: string): string => `adk-app.${nameFor(app)}`;

/** What the workspaces of an app's users start with. Two readable names would not fit in one. */
export const userWorkspacePrefix = (app: string): string => `adk-user.${fingerprint(JSON.stringify(app), 32)}.`;

/** The workspace that holds one user's sessions, `user:` state and memories in one ADK app. */
export const userWorkspace = (app: string, user: string): string => userWorkspacePrefix(app) + nameFor(user);
