import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { connect } from '../../client/index.js';
import { type SyncOptions, syncFolder } from '../../client/sync/folder-sync.js';
import type { SyncEvent } from '../../client/sync/parts.js';
import { scratchFolder, WORKSPACE, type World } from './world.js';

export const NOTICES = 'COSLATE-CONFLICTS.md';

/** Waits until an assertion holds. */
export const eventually = <T>(assertion: () => T) => vi.waitFor(assertion, { timeout: 40_000, interval: 20 });

/** A member's folder with these files, and ways to sync it in this process. */
export function folderOf(
  world: World,
  member: string,
  files: Record<string, string | Uint8Array> = {},
  url = world.url,
) {
  const root = join(scratchFolder(), 'folder');
  const events: SyncEvent[] = [];
  const at = (path: string) => join(root, path);
  const sync = (options: Partial<SyncOptions>) =>
    syncFolder(() => connect({ url, workspace: WORKSPACE, token: world.tokens[member] ?? '' }), {
      folder: root,
      partition: 'shared',
      report: (event) => void events.push(event),
      ...options,
    });
  const folder = {
    root,
    at,
    events,
    write(path: string, content: string | Uint8Array) {
      mkdirSync(dirname(at(path)), { recursive: true });
      writeFileSync(at(path), content);
    },
    read: (path: string) => (existsSync(at(path)) ? readFileSync(at(path), 'utf8') : undefined),
    /** All files but the sync's own hidden ones. */
    list: () =>
      readdirSync(root, { recursive: true, withFileTypes: true })
        .filter((entry) => entry.isFile())
        .map(({ parentPath, name }) => join(parentPath, name).slice(root.length + 1))
        .filter((path) => !path.startsWith('.coslate-sync'))
        .sort(),
    /** What was said under one kind of event, by path. */
    told: (kind: SyncEvent['kind']) =>
      Object.fromEntries(
        events.flatMap((event) =>
          event.kind === kind && 'path' in event ? [[event.path, 'message' in event ? event.message : '']] : [],
        ),
      ),
    /** The copy of a save that the notices name first. */
    kept: () => readFileSync(at(/kept in (\S+)/.exec(folder.read(NOTICES) ?? '')?.[1] ?? 'no copy')),
    once: (options: Partial<SyncOptions> = {}) => sync({ once: true, ...options }),
    /** Starts to follow, and resolves once the folder is in sync. */
    async live(options: Partial<SyncOptions> = {}) {
      const stop = new AbortController();
      const seen = events.length;
      const ended = sync({ signal: stop.signal, ...options });
      onTestFinished(async () => {
        stop.abort();
        await ended.catch(() => {});
      });
      await Promise.race([
        ended,
        vi.waitUntil(() => events.slice(seen).some(({ kind }) => kind === 'ready'), { timeout: 40_000, interval: 10 }),
      ]);
      return { ended };
    },
  };
  mkdirSync(root);
  for (const [path, content] of Object.entries(files)) folder.write(path, content);
  return folder;
}
