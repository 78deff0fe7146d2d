import { CoslateError, quote } from '../../../shared/base/errors.js';
import { fingerprint } from '../../../shared/base/ids.js';
import { fieldOf, type Json } from '../../../shared/base/json.js';
import { SHARED } from '../../../shared/base/names.js';
import { mapping, type Work } from '../../../shared/base/slices.js';
import { adkFeature } from '../../../shared/features/adk/feature.js';
import { scopeOf } from '../../../shared/features/adk/names.js';
import {
  type Delivery,
  type Rules,
  type SessionEvent,
  type StateChange,
  type StateConflict,
  type sessionOperations,
  storedSchemas,
} from '../../../shared/features/adk/operations.js';
import { applyChange, StoredSession, USER_STATE, wellFormed } from '../../../shared/features/adk/stored.js';
import { readNote, remember } from '../../../shared/features/notes/notes.js';
import type { Result } from '../../../shared/protocol/operations/table.js';
import { ValueMap } from '../../../shared/state/map.js';
import type { Source } from '../../../shared/state/source.js';
import type { Value } from '../../../shared/state/value.js';
import { namesOf } from '../../../shared/yjs/roots.js';
import type { Context } from '../../dispatch/context.js';
import type { Handlers } from '../../dispatch/handler.js';
import type { NamedBlob } from '../../history/blobs.js';
import type { ServerFeature } from '../../operations/feature.js';
import { blobIn } from '../documents/files.js';
import { artifactBlobs, artifactHandlers } from './artifacts.js';

const OUTBOX = 'adk/outbox';
const CONFLICTS = 'adk/conflicts';
const APP = 'adk/app';
/** For each user's workspace, the last sequence number that the app's has taken. */
const DELIVERED = 'adk/delivered';
const NO_RULES: Rules = { counters: [], lists: [], whole: [] };

const mapIn = (context: Context, name: string): ValueMap => context.partition(SHARED).map(name);
const outboxIn = (context: Context): Value => context.partition(SHARED).value(OUTBOX);
const sessionIn = (context: Context, id: string): StoredSession => new StoredSession(context.partition(SHARED), id);

const settings = (state: Readonly<Record<string, Json>> = {}): StateChange[] =>
  Object.entries(state).map(([key, value]) => ({ key, value, read: [] }));

/** The outbox is one value, since it is nearly always empty and a map would keep every key it ever had. */
function outboxOf(context: Context): Delivery[] {
  return storedSchemas.delivery.array().safeParse(outboxIn(context).get()).data ?? [];
}

function record(context: Context, conflicts: StateConflict[]): StateConflict[] {
  const revision = `${context.workspace.contents.nextRevision}`.padStart(15, '0');
  for (const [index, conflict] of conflicts.entries())
    mapIn(context, CONFLICTS).set(`${revision}.${`${index}`.padStart(6, '0')}`, conflict);
  return conflicts;
}

/** Merges the session's and the user's keys, and queues the app's for its workspace in the same commit. */
function change(
  context: Context,
  session: StoredSession,
  changes: readonly StateChange[],
  rules: Rules,
): StateConflict[] {
  const forApp = changes.filter(({ key }) => scopeOf(key) === 'app');
  if (forApp.length > 0) {
    // A revision never runs backwards within an epoch, not even in a restore.
    const { epoch: source, contents } = context.workspace;
    const delivery = { source, sequence: contents.nextRevision, changes: forApp, rules };
    outboxIn(context).set([...outboxOf(context), delivery]);
  }
  return changes
    .filter(({ key }) => scopeOf(key) === 'session' || scopeOf(key) === 'user')
    .flatMap((one) =>
      applyChange(session.mapOf(one.key), one, rules).map((clash) => ({ key: one.key, ...clash, time: context.now })),
    );
}

/** ADK works a rewind out from what the events say, which is what their writers gave and not what it was merged into. */
function* withRewind(
  session: StoredSession,
  event: SessionEvent | undefined,
  changes: readonly StateChange[],
): Work<readonly StateChange[]> {
  const invocation = event?.actions?.rewindBeforeInvocationId;
  const rewind = typeof invocation === 'string' ? yield* session.rewinding(invocation) : undefined;
  if (!rewind) return changes;
  const known = new Set(rewind.map(({ key }) => key));
  return [...changes.filter(({ key }) => !known.has(key)), ...rewind];
}

function whole(context: Context, session: StoredSession, filter = {}): Result<'session.get'> {
  return { session: session.record, state: session.state(), events: session.events(filter), outbox: outboxOf(context) };
}

const handlers: Handlers<keyof typeof sessionOperations> = {
  'session.create'(context, { id, app, user, state, ifMissing }) {
    const session = sessionIn(context, id);
    if (!session.find()) {
      session.delete();
      session.record = { id, app, user, createdAt: context.now, updatedAt: context.now, length: 0 };
      change(context, session, settings(state), NO_RULES);
      session.noteChanges(Object.keys(state), undefined);
    } else if (!ifMissing) {
      throw new CoslateError('already_exists', `There is already a session ${quote(id)}. Get it, or use another id.`);
    }
    return whole(context, session);
  },

  'session.get': (context, { id, ...filter }) => whole(context, sessionIn(context, id), filter),

  async 'session.list'(context, { state }) {
    const records = StoredSession.all(context.partition(SHARED));
    if (!state) return { sessions: records };
    const sessions = await context.run(
      mapping(records, (one) => ({ ...one, state: sessionIn(context, one.id).ownState() })),
    );
    return { sessions, userState: mapIn(context, USER_STATE).toJSON(), outbox: outboxOf(context) };
  },

  'session.delete'(context, { id }) {
    const session = sessionIn(context, id);
    const deleted = session.find() !== undefined;
    session.delete();
    const conflicts = mapIn(context, CONFLICTS);
    for (const [key, conflict] of wellFormed(conflicts, storedSchemas.conflict))
      if (conflict.session === id && scopeOf(conflict.key) === 'session') conflicts.delete(key);
    return { deleted };
  },

  async 'session.append'(context, { id, event, changes: given = settings(event?.actions?.stateDelta), rules }) {
    const session = sessionIn(context, id);
    for (const hash of event?.coslateFiles ?? []) await blobIn(context, context.source(SHARED), hash);
    const appended = event && !session.has(event) ? event : undefined;
    const changes = await context.run(withRewind(session, appended, given));
    if (!event) session.record = { ...session.record, updatedAt: context.now };
    const done = event ? session.put(event) : () => false;
    const fresh = changes.filter(({ key }) => !done(key));
    const conflicts = change(context, session, fresh, rules).map((one) => ({ ...one, session: id, event: event?.id }));
    session.noteChanges(
      fresh.map(({ key }) => key),
      appended,
    );
    const merged = changes.flatMap(({ key }) => {
      const value = session.mapOf(key).get(key);
      return value === undefined ? [] : [[key, value]];
    });
    return {
      session: session.record,
      state: Object.fromEntries(merged),
      conflicts: record(context, conflicts),
      outbox: outboxOf(context),
    };
  },

  'session.settle'(context, { through }) {
    const outbox = outboxOf(context);
    const rest = outbox.filter(({ sequence }) => sequence > through);
    if (rest.length < outbox.length) outboxIn(context).set(rest);
  },

  'session.conflicts': (context) => ({
    conflicts: wellFormed(mapIn(context, CONFLICTS), storedSchemas.conflict).map(([, conflict]) => conflict),
  }),

  'session.remember'(context, { id: session, events }) {
    const source = context.source(SHARED);
    let added = 0;
    for (const { text, ...spoken } of events) {
      const id = `adk/${fingerprint(JSON.stringify([session, spoken.id]), 32)}`;
      if (text.trim() === '' || readNote(source, id)?.text === text) continue;
      remember(source, text, { id, source: JSON.stringify({ session, ...spoken }) });
      added++;
    }
    return { added };
  },

  'session.deliver'(context, { outbox }) {
    const app = mapIn(context, APP);
    const delivered = mapIn(context, DELIVERED);
    const conflicts: StateConflict[] = [];
    for (const { source, sequence, changes, rules } of outbox) {
      if (sequence <= Number(delivered.get(source) ?? 0)) continue;
      delivered.set(source, sequence);
      for (const one of changes) {
        const about = { key: one.key, time: context.now };
        if (scopeOf(one.key) !== 'app')
          throw new CoslateError('invalid_input', `Cannot deliver ${quote(one.key)}: it does not start with "app:".`);
        try {
          for (const clash of applyChange(app, one, rules)) conflicts.push({ ...about, ...clash });
        } catch (error) {
          // Its event is already stored, and a refusal would block all that is queued behind it.
          if (!(error instanceof CoslateError && error.code === 'too_large')) throw error;
          conflicts.push({ ...about, path: [], reason: `the change is only in its event: ${error.message}` });
        }
      }
    }
    return { state: app.toJSON(), conflicts: record(context, conflicts) };
  },

  'session.appState': (context) => ({ state: mapIn(context, APP).toJSON() }),
};

function* eventBlobs(source: Source): Work<NamedBlob[]> {
  const named: NamedBlob[] = [];
  for (const name of namesOf(source.doc, 'map', (name) => name.startsWith('adk/events/'))) {
    const events = new ValueMap(source, name);
    for (const index of events.keys()) {
      for (const hash of [fieldOf(events.get(index), 'coslateFiles')].flat())
        if (typeof hash === 'string') named.push({ hash });
      yield;
    }
  }
  return named;
}

export const adk: ServerFeature<keyof typeof adkFeature.operations> = {
  ...adkFeature,
  handlers: { ...handlers, ...artifactHandlers },
  *blobsIn(source) {
    return [...(yield* artifactBlobs(source)), ...(yield* eventBlobs(source))];
  },
};
