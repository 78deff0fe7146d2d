import { CoslateError, quote } from '../../shared/base/errors.js';
import type { EventFilter, FeedEvent, FeedEventType } from '../../shared/protocol/operations/feed.js';
import type { Progress, PublishedEvent } from '../storage/feed.js';

/** What a webhook was created with. */
export interface Settings extends EventFilter {
  readonly url: string;
  readonly secret: string;
  readonly createdAt: number;
}

/** Each request decodes the user and the password, so with a stray % none would ever be sent. */
function checkCredentials({ href, username, password }: URL): string {
  try {
    decodeURIComponent(`${username}:${password}`);
    return href;
  } catch {
    throw new CoslateError(
      'invalid_input',
      "The user or password in the webhook's url has a stray %. Write it as %25.",
    );
  }
}

export function checkUrl(given: string): string {
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (url?.protocol === 'http:' || url?.protocol === 'https:') return checkCredentials(url);
  const problem = url ? `must be http or https, not ${quote(url.protocol.slice(0, -1))}` : 'is no URL';
  throw new CoslateError(
    'invalid_input',
    `The webhook's url ${problem}. Give one such as "https://example.com/hooks/coslate".`,
  );
}

/** All of the settings that may be shown again. */
export function shown({ secret: _secret, ...settings }: Settings): Omit<Settings, 'secret'> {
  const url = new URL(settings.url);
  if (url.password) url.password = '***';
  return { ...settings, url: url.href };
}

export function stateOf({ cursor, open, ...counts }: Progress, last: number) {
  const retries = open.filter(([, failures]) => failures > 0).map(([, , dueAt]) => dueAt);
  return {
    status: retries.length > 0 ? ('failing' as const) : ('ok' as const),
    ...counts,
    pending: open.length + Math.max(0, last - cursor),
    nextRetryAt: retries.length > 0 ? Math.min(...retries) : null,
  };
}

export function matcher({ types, workspaces, prefix = '' }: EventFilter): (event: PublishedEvent) => boolean {
  const [wantedTypes, names] = [types && new Set<string>(types), workspaces && new Set(workspaces)];
  const start = prefix.toLowerCase();
  return ({ type, workspace }) =>
    (wantedTypes?.has(type) ?? true) && (names?.has(workspace) ?? true) && workspace.toLowerCase().startsWith(start);
}

/** An event as the feed and a webhook give it. */
export function publicEvent(event: PublishedEvent): FeedEvent {
  const { id, type, time, workspace, epoch, stream: partition, author, since, revision, subject } = event;
  const data = { workspace, epoch, partition, author, since, revision, ...JSON.parse(subject ?? '{}') };
  // Only features give types.
  return { id, type: type as FeedEventType, timestamp: new Date(time).toISOString(), data };
}
