import {
  type AppendEventRequest,
  BaseSessionService,
  type CreateSessionRequest,
  createEvent,
  type DeleteSessionRequest,
  type Event,
  type GetSessionRequest,
  getLogger,
  type ListSessionsRequest,
  type ListSessionsResponse,
  type Session,
} from '@google/adk';
import { CoslateError, messageOf, quote } from '../../../shared/base/errors.js';
import { formatPath, type Json } from '../../../shared/base/json.js';
import { appWorkspace, scopeOf, userWorkspace, userWorkspacePrefix } from '../../../shared/features/adk/names.js';
import type { Delivery, SessionEvent, SessionRecord, StateConflict } from '../../../shared/features/adk/operations.js';
import type { Input, Result } from '../../../shared/protocol/operations/table.js';
import { type ServiceOptions, unlessMissing, Workspaces } from '../workspaces.js';
import { packEvent, unpackEvents } from './event-files.js';
import { type Batch, LiveState } from './live-state.js';
import { watchReaders } from './readers.js';

export interface SessionServiceOptions extends ServiceOptions {
  /** State keys whose numbers add up, such as `user:visits`. A rule covers everything inside its key's value. */
  readonly counters?: readonly string[] | undefined;
  /** State keys whose lists keep every addition, even when two writers add equal items. */
  readonly lists?: readonly string[] | undefined;
  /** State keys whose values are never combined, such as a pair of coordinates. */
  readonly whole?: readonly string[] | undefined;
  /** Hears of each change that overwrote another. By default it goes to ADK's log as a warning. */
  readonly onConflict?: ((conflict: StateConflict) => void) | undefined;
}

/** How many users' workspaces one listing asks at a time. */
const LIST_WIDTH = 16;

const keyOf = (app: string, user: string, id: string): string => JSON.stringify([app, user, id]);

const withoutTemp = <T>(state: Readonly<Record<string, T>> = {}): Record<string, T> =>
  Object.fromEntries(Object.entries(state).filter(([key]) => scopeOf(key) !== 'temp'));

const emptySession = ({ id, app, user, updatedAt }: SessionRecord): Session => ({
  id,
  appName: app,
  userId: user,
  state: Object.freeze({}),
  events: [],
  lastUpdateTime: updatedAt,
});

function logConflict({ key, path, reason, session }: StateConflict): void {
  const where = session === undefined ? '' : ` in session ${quote(session)}`;
  getLogger().warn(`Conflict at ${quote(formatPath(key, path), 200)}${where}: ${reason}. The later write stands.`);
}

/**
 * Keeps ADK's sessions on a Coslate server, which merges each state change against what its writer read.
 * @example
 * const sessionService = new CoslateSessionService({ url, adminKey, counters: ['user:orders'] });
 * const runner = new Runner({ appName: 'shop', agent, sessionService });
 */
export class CoslateSessionService extends BaseSessionService {
  readonly #workspaces: Workspaces;
  readonly #rules: Input<'session.append'>['rules'];
  readonly #onConflict: (conflict: StateConflict) => void;
  /** The last queued write of each session that has one. They never reject. */
  readonly #queues = new Map<string, Promise<unknown>>();
  /** Direct changes that were not stored, until a caller has been told. */
  readonly #failures = new Map<string, unknown>();
  /** The ids among the first `length` events of a session's list, so that an append need not search it. */
  readonly #eventIds = new WeakMap<Event[], { ids: Set<string>; length: number }>();

  constructor({ counters, lists, whole, onConflict = logConflict, ...options }: SessionServiceOptions = {}) {
    super();
    this.#workspaces = new Workspaces(options);
    this.#rules = { counters, lists, whole };
    this.#onConflict = onConflict;
    watchReaders();
  }

  /** Creates a session, with a random id unless `sessionId` is given. */
  createSession(request: CreateSessionRequest): Promise<Session> {
    return this.#create(request, false);
  }

  /** Gives the session, and creates it if it is missing. Callers that race get the same one. */
  override async getOrCreateSession(request: CreateSessionRequest): Promise<Session> {
    const { sessionId } = request;
    const session = sessionId ? await this.getSession({ ...request, sessionId }) : undefined;
    return session ?? this.#create(request, true);
  }

  /** Gives a session with its events and state, the user's and the app's included, or undefined. */
  async getSession({ appName, userId, sessionId: id, config }: GetSessionRequest): Promise<Session | undefined> {
    const key = keyOf(appName, userId, id);
    await this.#queues.get(key);
    this.#raise(key);
    // ADK takes 0 to mean no filter.
    const filter = { last: config?.numRecentEvents || undefined, after: config?.afterTimestamp || undefined };
    const call = this.#workspaces.existing(userWorkspace(appName, userId));
    const found = await call('session.get', { id, ...filter }).catch(unlessMissing);
    return found && this.#open(found);
  }

  /** Lists sessions, without their events or state. With no `userId`, it asks every user's workspace. */
  async listSessions(options: ListSessionsRequest): Promise<ListSessionsResponse> {
    const { appName, userId, limit, offset = 0, page, order } = options;
    const names =
      userId === undefined
        ? await this.#workspaces.startingWith(userWorkspacePrefix(appName))
        : [userWorkspace(appName, userId)];
    const all: SessionRecord[] = [];
    for (let start = 0; start < names.length; start += LIST_WIDTH) {
      const asked = names
        .slice(start, start + LIST_WIDTH)
        .map((name) => this.#workspaces.existing(name)('session.list', {}).catch(unlessMissing));
      for (const found of await Promise.all(asked)) for (const session of found?.sessions ?? []) all.push(session);
    }
    if (order) all.sort((a, b) => (a.updatedAt - b.updatedAt) * (order === 'asc' ? 1 : -1) || a.id.localeCompare(b.id));
    const totalItems = all.length;
    const size = limit ?? totalItems;
    const first = limit !== undefined && page !== undefined ? (page - 1) * limit : offset;
    return {
      sessions: all.slice(first, first + size).map(emptySession),
      page: limit === undefined ? 1 : (page ?? (limit === 0 ? 1 : Math.floor(first / limit) + 1)),
      limit: size,
      totalItems,
      totalPages: size === 0 ? 0 : Math.ceil(totalItems / size),
    };
  }

  /** Deletes a session. One that does not exist is no error. */
  async deleteSession({ appName, userId, sessionId: id }: DeleteSessionRequest): Promise<void> {
    const key = keyOf(appName, userId, id);
    const call = this.#workspaces.existing(userWorkspace(appName, userId));
    await this.#enqueue(key, () => call('session.delete', { id }).catch(unlessMissing));
    this.#failures.delete(key);
  }

  /** Resolves once the event and its state changes are on disk. Appending one event again changes nothing. */
  override async appendEvent({ session, event }: AppendEventRequest): Promise<Event> {
    if (event.partial) return event;
    this.#raise(keyOf(session.appName, session.userId, session.id));
    const live = LiveState.of(session.state) ?? this.#attach(session, session.state, false);
    const delta = event.actions?.stateDelta ?? {};
    const stateDelta = withoutTemp(delta);
    const batch = live.forEvent(delta, event.branch);
    await this.#send(session, batch, { ...event, actions: { ...event.actions, stateDelta } });
    if (event.actions && Object.keys(stateDelta).length < Object.keys(delta).length)
      event.actions.stateDelta = stateDelta;
    this.#upsert(session.events, event);
    session.lastUpdateTime = event.timestamp;
    return event;
  }

  /** Resolves once all direct changes to sessions' state are on disk, and rejects if one was not stored. */
  async saved(): Promise<void> {
    await Promise.all(this.#queues.values());
    for (const key of this.#failures.keys()) this.#raise(key);
  }

  /** The changes that overwrote another, oldest first: in a user's sessions and state, or else in the app's state. */
  async conflicts({ appName, userId }: { appName: string; userId?: string }): Promise<readonly StateConflict[]> {
    const name = userId === undefined ? appWorkspace(appName) : userWorkspace(appName, userId);
    return (await this.#workspaces.existing(name)('session.conflicts', {}).catch(unlessMissing))?.conflicts ?? [];
  }

  /** Adds an event, or replaces the one with its id. ADK's own code changes the list too. */
  #upsert(events: Event[], event: Event): void {
    const known = this.#eventIds.get(events);
    const { ids, length } = known && known.length <= events.length ? known : { ids: new Set<string>(), length: 0 };
    for (const { id } of events.slice(length)) ids.add(id);
    this.#eventIds.set(events, { ids, length: events.length });
    const index = ids.has(event.id) ? events.findLastIndex(({ id }) => id === event.id) : -1;
    events[index < 0 ? events.length : index] = event;
  }

  async #create(
    { appName: app, userId: user, sessionId, state }: CreateSessionRequest,
    ifMissing: boolean,
  ): Promise<Session> {
    // The call refuses whatever is not JSON.
    const initial = withoutTemp(state) as Record<string, Json>;
    const input = { id: sessionId || crypto.randomUUID(), app, user, state: initial, ifMissing };
    return this.#open(await this.#workspaces.made(userWorkspace(app, user))('session.create', input));
  }

  async #open({ session: record, state, events, outbox }: Result<'session.get'>): Promise<Session> {
    const session = emptySession(record);
    const app =
      outbox.length > 0
        ? await this.#deliver(session, outbox)
        : (await this.#workspaces.existing(appWorkspace(record.app))('session.appState', {}).catch(unlessMissing))
            ?.state;
    const copies = await unpackEvents(this.#workspaces.existing(userWorkspace(record.app, record.user)), events);
    // ADK changes events in place, and only what it stored as an event is read as one.
    session.events = copies.map((event) => createEvent(event as Partial<Event>));
    this.#attach(session, { ...state, ...app }, true);
    return session;
  }

  #attach(session: Session, state: Record<string, unknown>, complete: boolean): LiveState {
    const key = keyOf(session.appName, session.userId, session.id);
    const live: LiveState = new LiveState(state, complete, () => {
      // Its turn comes after the present run of code, so neighbouring changes share a commit.
      void this.#enqueue(key, async () => {
        const batch = live.direct();
        if (batch.changes.length === 0) return;
        await this.#store(session, batch).catch((error: unknown) => {
          this.#failures.set(key, error);
          getLogger().error(
            `A change to the state of session ${quote(session.id)} was not stored: ${messageOf(error)}`,
          );
        });
      });
    });
    Object.defineProperty(session, 'state', {
      enumerable: true,
      get: () => live.state,
      set: () => {
        throw new CoslateError('invalid_input', "A session's state cannot be replaced as a whole. Set its keys.");
      },
    });
    return live;
  }

  async #send(session: Session, batch: Batch, event: Event): Promise<void> {
    let copy: SessionEvent;
    try {
      // A tool may return a Date, or text cut inside a character. Its result is stored as the model is sent it.
      copy = JSON.parse(JSON.stringify(event, (_key, part) => (typeof part === 'string' ? part.toWellFormed() : part)));
    } catch (cause) {
      batch.failed();
      throw new CoslateError('invalid_input', `The event cannot be written as JSON: ${messageOf(cause)}.`, { cause });
    }
    await this.#enqueue(keyOf(session.appName, session.userId, session.id), () => this.#store(session, batch, copy));
  }

  async #store(session: Session, batch: Batch, event?: SessionEvent): Promise<void> {
    const call = this.#workspaces.existing(userWorkspace(session.appName, session.userId));
    const input = { id: session.id, changes: batch.changes, rules: this.#rules };
    const append = async () => call('session.append', { ...input, event: event && (await packEvent(call, event)) });
    const { state, conflicts, outbox } = await append().catch((error: unknown) => {
      batch.failed();
      throw error;
    });
    const ownApp = batch.changes.filter(({ key }) => scopeOf(key) === 'app');
    let app: Readonly<Record<string, Json | undefined>> = Object.fromEntries(
      ownApp.map(({ key, value }) => [key, value]),
    );
    try {
      if (outbox.length > 0) app = await this.#deliver(session, outbox);
    } catch (error) {
      getLogger().warn(`The app's state will change when this user's sessions are next used: ${messageOf(error)}`);
    }
    batch.stored({ ...state, ...app });
    for (const conflict of conflicts) this.#onConflict(conflict);
  }

  /** Carries a user's changes over to the app's workspace, and gives the app's state. Any process may repeat it. */
  async #deliver({ appName, userId }: Session, outbox: readonly Delivery[]): Promise<Readonly<Record<string, Json>>> {
    const { state, conflicts } = await this.#workspaces.made(appWorkspace(appName))('session.deliver', { outbox });
    for (const conflict of conflicts) this.#onConflict(conflict);
    const through = Math.max(...outbox.map(({ sequence }) => sequence));
    await this.#workspaces.existing(userWorkspace(appName, userId))('session.settle', { through });
    return state;
  }

  #enqueue<T>(key: string, write: () => Promise<T>): Promise<T> {
    const result = (this.#queues.get(key) ?? Promise.resolve()).then(write);
    const leave = (): unknown => this.#queues.get(key) === done && this.#queues.delete(key);
    const done: Promise<unknown> = result.then(leave, leave);
    this.#queues.set(key, done);
    return result;
  }

  #raise(key: string): void {
    const failure = this.#failures.get(key);
    if (this.#failures.delete(key)) throw failure;
  }
}
