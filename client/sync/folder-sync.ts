import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { CoslateError, codeOf, messageOf, quote } from '../../shared/base/errors.js';
import { LEDGER, privatePartition } from '../../shared/base/names.js';
import type { Replica } from '../replica.js';
import { AccessTimes } from './access-times.js';
import { Departures, EmptyFolder, type WhenEmpty } from './departures.js';
import { Disk } from './disk.js';
import { Displaced } from './displaced.js';
import { Notices } from './notices.js';
import type { Parts, SyncEvent } from './parts.js';
import { PathQueue } from './queue.js';
import { Reconciler } from './reconciler.js';
import { Remote } from './remote.js';
import { NOTICE_FILE, Rules, STATE_FOLDER } from './rules.js';
import { isRefusal } from './saves.js';
import { FolderState } from './state.js';
import { Watcher } from './watcher.js';

const NOTICE_MS = 200;
/** A path that failed is tried again after this long, doubled each time up to the most. */
const RETRY_MS = { first: 100, most: 60_000 };
/** How often a path may fail before that is told. A file that vanishes while it is read fails once. */
const QUIET_FAILURES = 3;
/** How long a single run waits for a server that it has lost. */
const PATIENCE_MS = 10_000;

export interface SyncOptions {
  readonly folder: string;
  /** A partition's name, or `private` for the member's own. */
  readonly partition: string;
  /** Ends once the folder and the partition are the same, instead of following them. */
  readonly once?: boolean | undefined;
  /** Patterns for the hidden paths to sync. */
  readonly include?: readonly string[] | undefined;
  readonly whenEmpty?: WhenEmpty | undefined;
  /** Ends the sync. Whatever it has not sent stays in the folder for the next. */
  readonly signal?: AbortSignal | undefined;
  readonly report: (event: SyncEvent) => void;
}

interface Binding {
  readonly workspace: string;
  readonly partition: string;
  readonly epoch: string;
}

/** Another workspace's documents would pass for edits and deletions of the folder's files. */
function assertBound(bound: Binding, { workspace, partition, epoch }: Binding): void {
  const isSameName = bound.workspace === workspace && bound.partition === partition;
  if (isSameName && bound.epoch === epoch) return;
  const other = isSameName
    ? `another workspace named ${quote(workspace)}, which was deleted or loaded anew, or is on another server`
    : `the partition ${quote(bound.partition)} of the workspace ${quote(bound.workspace)}`;
  throw new CoslateError(
    'conflict',
    `This folder is synced with ${other}. Give another folder, or delete ${STATE_FOLDER} in this one to add its files here.`,
  );
}

class FolderSync {
  readonly #parts: Parts;
  readonly #options: SyncOptions;
  readonly #binding: Binding;
  readonly #end = new AbortController();
  readonly #queue = new PathQueue((path) => this.#run(path));
  readonly #departures: Departures;
  readonly #reconciler: Reconciler;
  readonly #watcher: Watcher;
  /** What was last said of each path that is skipped. */
  readonly #skipped = new Map<string, { message: string; stamp: string | undefined }>();
  readonly #failures = new Map<string, { count: number; timer?: NodeJS.Timeout }>();
  #fatal: unknown;

  constructor(me: Replica, disk: Disk, state: FolderState, options: SyncOptions) {
    const partition = options.partition === 'private' ? privatePartition(me.member.name) : options.partition;
    if (partition === LEDGER)
      throw new CoslateError('invalid_input', 'The ledger has no documents. Name another partition.');
    setMaxListeners(0, this.#end.signal);
    const remote = new Remote(me, partition, this.#end.signal);
    const bindings = state.records<Binding>('binding');
    const present = { workspace: me.workspace, partition, epoch: me.epoch };
    this.#binding = bindings.all.get('') ?? present;
    assertBound(this.#binding, present);
    bindings.set('', present);

    const later = (path: string, delayMs?: number): void => this.#queue.add(path, delayMs);
    const notices = new Notices(disk, state, remote, () => this.#noticesChanged());
    const report = (event: SyncEvent): void => {
      if (['deleted', 'removed', 'renamed', 'moved'].includes(event.kind)) this.#retrySkipped();
      options.report(event);
    };
    const rules = new Rules(disk.root, options.include ?? []);
    this.#options = options;
    const displaced = new Displaced(disk, state, later);
    const accessTimes = new AccessTimes(disk);
    const cameWhole = (path: string): boolean => this.#watcher.cameWhole(path);
    this.#parts = { disk, state, remote, notices, displaced, accessTimes, cameWhole, later, report };
    this.#departures = new Departures(this.#parts, options.whenEmpty ?? 'stop');
    this.#reconciler = new Reconciler(this.#parts, rules, this.#departures, (path) => this.#queue.isRunning(path));
    const listener = {
      file: (path: string) => this.#noticed(path),
      folder: (folder: string) => this.#noticedAll(folder),
      failed: (path: string, error: unknown) =>
        report({ kind: 'failed', path: path || '.', message: messageOf(error) }),
    };
    this.#watcher = new Watcher(disk.root, rules, listener, !options.once);
  }

  async run(): Promise<void> {
    const { remote, displaced, notices, state, later, report } = this.#parts;
    const { once, signal } = this.#options;
    const ended = this.#end.signal;
    let patience: NodeJS.Timeout | undefined;
    let lastError: unknown;
    const stop = (): void => this.#stop();
    const stops = [
      remote.documents.subscribe((_all, changes) => {
        for (const { before, after } of changes) {
          const id = (after ?? before)?.id ?? '';
          notices.watch(id);
          for (const path of [state.ofDocument(id)?.path, after?.path]) if (path !== undefined) later(path);
        }
      }),
      remote.me.on('error', (error) => {
        lastError = error;
        this.#stopIfCutOff();
      }),
      remote.me.on('status', (status) => {
        clearTimeout(patience);
        if (status === 'closed')
          return queueMicrotask(() =>
            this.#stop(lastError ?? new CoslateError('closed', 'The server ended the connection.')),
          );
        report(
          status === 'offline' ? { kind: 'offline', message: 'The server cannot be reached.' } : { kind: 'online' },
        );
        const lost = new CoslateError(
          'unavailable',
          'The server was lost. Nothing else is: sync again when it is back.',
        );
        if (status === 'offline' && once) patience = setTimeout(() => this.#stop(lost), PATIENCE_MS);
        if (status === 'connected') for (const path of this.#failures.keys()) later(path);
      }),
    ];
    signal?.addEventListener('abort', stop);
    try {
      if (signal?.aborted) return;
      notices.noteDeletion();
      this.#noticedAll('');
      this.#watcher.walk('');
      await this.#queue.idle();
      while (once && displaced.isBusy && !ended.aborted) await sleep(50).then(() => this.#queue.idle());
      later(NOTICE_FILE);
      await this.#queue.idle();
      if (!ended.aborted) report({ kind: 'ready', files: state.size });
      if (!once && !ended.aborted) await new Promise((resolve) => ended.addEventListener('abort', resolve));
    } finally {
      this.#stop();
      await this.#queue.idle();
      this.#parts.accessTimes.close();
      clearTimeout(patience);
      signal?.removeEventListener('abort', stop);
      for (const unsubscribe of stops) unsubscribe();
    }
    if (this.#fatal) throw this.#fatal;
  }

  #stop(fatal?: unknown): void {
    if (this.#end.signal.aborted) return;
    this.#fatal = fatal;
    this.#end.abort();
    this.#queue.stop();
    this.#watcher.close();
    this.#parts.displaced.stop();
    for (const { timer } of this.#failures.values()) clearTimeout(timer);
  }

  /** Without its folder or its partition, the sync would take everything for deleted. */
  #stopIfCutOff(): void {
    const { disk, remote } = this.#parts;
    try {
      if (!disk.isThere)
        throw new CoslateError(
          'not_found',
          `The folder ${quote(disk.root, 300)}, or ${STATE_FOLDER} in it, is gone, so nothing was deleted. Sync again to write the documents anew.`,
        );
      remote.me.partition(this.#binding.partition);
      assertBound(this.#binding, { ...this.#binding, epoch: remote.me.epoch });
    } catch (error) {
      this.#stop(error);
    }
  }

  #noticed(path: string): void {
    if (path !== NOTICE_FILE) this.#departures.noticed(path);
    this.#queue.add(path);
  }

  /** Has all that is known under a folder looked at. */
  #noticedAll(folder: string): void {
    const { state, remote, notices } = this.#parts;
    const prefix = folder && `${folder}/`;
    this.#stopIfCutOff();
    if (this.#end.signal.aborted) return;
    for (const { path } of state.files()) if (path.startsWith(prefix)) this.#noticed(path);
    for (const { id, path } of remote.documents.entries()) {
      if (!path.startsWith(prefix)) continue;
      notices.watch(id);
      this.#queue.add(path);
    }
    this.#noticesChanged();
  }

  /** A single run writes the notices once, at its end. */
  #noticesChanged(): void {
    if (!this.#options.once) this.#queue.add(NOTICE_FILE, NOTICE_MS);
  }

  /** A path that has come free may be what a skipped file was waiting for. */
  #retrySkipped(): void {
    for (const path of this.#skipped.keys()) this.#queue.add(path, NOTICE_MS);
  }

  async #run(path: string): Promise<void> {
    const { disk, notices, remote } = this.#parts;
    this.#stopIfCutOff();
    if (this.#end.signal.aborted) return;
    let stamp: string | undefined;
    try {
      // A document may have this path too, and is then skipped below like any other that cannot be written.
      if (path === NOTICE_FILE) await notices.write();
      const refused = this.#skipped.get(path)?.stamp;
      if (refused !== undefined && disk.isStill(path, { stamp: refused })) return this.#departures.settled(path);
      const found = disk.look(path);
      stamp = found.kind === 'file' ? found.stamp : undefined;
      await this.#reconciler.reconcile(path);
      const id = remote.documents.entry(path)?.id;
      if (id !== undefined) notices.watch(id);
      if (found.kind !== 'file' || path === NOTICE_FILE || this.#parts.state.at(path)?.content?.stamp === stamp)
        this.#skipped.delete(path);
      clearTimeout(this.#failures.get(path)?.timer);
      this.#failures.delete(path);
    } catch (error) {
      this.#stopIfCutOff();
      if (this.#end.signal.aborted) return;
      if (error instanceof EmptyFolder || codeOf(error) === 'unauthorized') return this.#stop(error);
      this.#departures.settled(path);
      if (isRefusal(error) && error.code !== 'changed') this.#skip(path, error, stamp);
      else this.#retry(path, error);
    }
  }

  #skip(path: string, { code, message }: CoslateError, stamp: string | undefined): void {
    if (this.#skipped.get(path)?.message !== message) this.#parts.report({ kind: 'skipped', path, message });
    this.#skipped.set(path, { message, stamp: code === 'too_large' ? stamp : undefined });
  }

  #retry(path: string, error: unknown): void {
    const { count = 0, timer } = this.#failures.get(path) ?? {};
    const delayMs = Math.min(RETRY_MS.first * 2 ** count, RETRY_MS.most);
    clearTimeout(timer);
    if (count < QUIET_FAILURES) this.#queue.add(path, delayMs);
    else if (count === QUIET_FAILURES) this.#parts.report({ kind: 'failed', path, message: messageOf(error) });
    // These tries are not waited for.
    const isSlow = count >= QUIET_FAILURES && !this.#options.once;
    this.#failures.set(path, {
      count: count + 1,
      timer: isSlow ? setTimeout(() => this.#queue.add(path), delayMs) : undefined,
    });
  }
}

/**
 * Keeps a folder and a partition's documents the same, until `signal` aborts. `connect` is called once the folder is
 * locked, and its replica is closed at the end.
 */
export async function syncFolder(connect: () => Promise<Replica>, options: SyncOptions): Promise<void> {
  const disk = new Disk(options.folder);
  const state = new FolderState(disk.absolute(STATE_FOLDER));
  try {
    const me = await connect();
    try {
      await new FolderSync(me, disk, state, options).run();
    } finally {
      // The replica makes no merging writes, and a save that is on its way is in the folder's state.
      await me.close({ timeoutMs: 1000 }).catch(() => {});
    }
  } finally {
    state.close();
  }
}
