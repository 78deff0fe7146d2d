import { CoslateError, quote } from '../../shared/base/errors.js';
import { pause, randomId } from '../../shared/base/runtime.js';
import type { FeedPage, feedOperations } from '../../shared/protocol/operations/feed.js';
import type { Parsed } from '../../shared/protocol/operations/table.js';
import type { RegistryHandlers } from '../dispatch/handler.js';
import { assertCount } from '../engine/admission/quota.js';
import { EVENTS_PER_STEP, type FeedBounds, type Progress } from '../storage/feed.js';
import type { Feed } from './feed.js';
import { checkUrl, matcher, publicEvent, type Settings, shown, stateOf } from './webhook.js';

/** A read with filters looks at this many events, and then gives what it has found. */
const MOST_SCANNED = 10_000;

const cursorOf = ({ birth }: FeedBounds, position: number): string => `${birth}-${position}`;

function parseCursor(cursor: string): { birth: string; position: number } {
  const [, birth, position] = /^([0-9a-f]+)-(\d{1,15})$/.exec(cursor) ?? [];
  if (birth) return { birth, position: Number(position) };
  throw new CoslateError(
    'invalid_input',
    `${quote(cursor)} is no cursor. Give the "cursor" of the page before, or "now", or none to begin with the oldest event.`,
  );
}

function assertKept(bounds: FeedBounds, { birth, position }: { birth: string; position: number }): void {
  const foreign = birth !== bounds.birth || position > bounds.last;
  if (!foreign && position >= bounds.start) return;
  const cause = foreign
    ? 'The cursor is not of this feed: it is from another server, or the database was restored since.'
    : `The cursor has fallen behind: up to ${bounds.start - position} events after it are no longer kept (feedMs, feedEvents).`;
  throw new CoslateError('stale', `${cause} Look at the workspaces themselves, and go on from details.cursor.`, {
    details: { cursor: cursorOf(bounds, bounds.start) },
  });
}

/** Reads on until it has some events, or the feed ends. */
async function scan(feed: Feed, { cursor, limit, ...filter }: Omit<Parsed<'feed.read'>, 'waitMs'>): Promise<FeedPage> {
  if (cursor === 'now') {
    const bounds = await feed.store.read(0, 0);
    return { events: [], cursor: cursorOf(bounds, bounds.last), more: false };
  }
  const wants = matcher(filter);
  const found = [];
  let from = cursor === undefined ? undefined : parseCursor(cursor);
  for (let scanned = 0; ; await pause(feed.environment.runtime)) {
    const length = scanned === 0 ? Math.min(limit, EVENTS_PER_STEP) : EVENTS_PER_STEP;
    const { events, ...bounds } = await feed.store.read(from?.position ?? 0, length);
    if (from) assertKept(bounds, from);
    let position = events.length < length ? bounds.last : (events.at(-1)?.position ?? 0);
    for (const event of events) {
      if (!wants(event) || found.push(publicEvent(event)) < limit) continue;
      position = event.position;
      break;
    }
    scanned += events.length;
    const more = position < bounds.last;
    if (!more || found.length === limit || scanned >= MOST_SCANNED)
      return { events: found, cursor: cursorOf(bounds, position), more };
    from = { birth: bounds.birth, position };
  }
}

async function read(feed: Feed, { waitMs, ...wanted }: Parsed<'feed.read'>): Promise<FeedPage> {
  const { runtime } = feed.environment;
  const deadline = runtime.now() + waitMs;
  // One who waits loses little by waiting for the next round, and so does not cut everyone's bursts short. If the store
  // takes no writes, what is published can still be read.
  if (wanted.cursor === 'now') await feed.publish();
  else if (waitMs === 0) await feed.publish().catch(() => {});
  for (let { cursor } = wanted; ; ) {
    const stops: (() => void)[] = [];
    const woken = new Promise<void>((wake) => {
      if (waitMs > 0) stops.push(feed.watch(wake), runtime.after(Math.max(0, deadline - runtime.now()), wake));
    });
    try {
      const page = await scan(feed, { ...wanted, cursor });
      if (page.events.length > 0 || waitMs === 0 || runtime.now() >= deadline || feed.closed) return page;
      if (!page.more) await woken;
      if (feed.closed) return page;
      cursor = page.cursor;
    } finally {
      for (const stop of stops) stop();
    }
  }
}

export const feedHandlers = (feed: Feed): RegistryHandlers<keyof typeof feedOperations> => ({
  'feed.read': (_context, input) => read(feed, input),

  async 'webhook.create'({ answerToStore }, input) {
    const { store, environment } = feed;
    const { runtime, limits } = environment;
    const secret = `whsec_${Buffer.from(runtime.randomBytes(32)).toString('base64')}`;
    const settings: Settings = { ...input, url: checkUrl(input.url), secret, createdAt: runtime.now() };
    assertCount((await store.webhooks()).length + 1, limits, 'webhooks', 'webhooks', 'Delete one with webhook.delete');
    await feed.publish();
    const { last: cursor } = await store.read(0, 0);
    const progress: Progress = { cursor, delivered: 0, missed: 0, lastDeliveredAt: null, lastFailure: null, open: [] };
    const id = `wh_${randomId(runtime, 8)}`;
    const output = { id, ...shown(settings), secret };
    const webhook = { id, settings: JSON.stringify(settings), progress: JSON.stringify(progress) };
    await store.addWebhook(webhook, answerToStore(output));
    return output;
  },

  async 'webhook.list'() {
    const stored = await feed.store.webhooks();
    const { last } = await feed.store.read(0, 0);
    const webhooks = stored.map(({ id, settings, progress }) => ({
      id,
      ...shown(JSON.parse(settings)),
      ...stateOf(feed.progressOf(id) ?? JSON.parse(progress), last),
    }));
    return { webhooks };
  },

  async 'webhook.delete'({ answerToStore }, { id }) {
    if (!(await feed.store.deleteWebhook(id, answerToStore({}))))
      throw new CoslateError('not_found', `There is no webhook ${quote(id)}. webhook.list gives their ids.`);
    // If this fails, the next round stops the deliveries.
    await feed.lease().catch(() => {});
    return {};
  },
});
