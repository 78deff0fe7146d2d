import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import { CoslateError, quote } from '../../shared/base/errors.js';
import type { Verdict } from '../engine/check.js';
import type { Store } from '../storage/store.js';
import { DEFAULT_DATA, databaseOption, parsePath } from './arguments.js';
import { counted, fail, note, print, printJson } from './output.js';

const PROGRESS_EVERY_MS = 1000;

interface CheckFlags {
  readonly data: string;
  readonly database?: string;
  readonly json?: boolean;
}

export const isDataFolder = (folder: string): boolean => existsSync(join(folder, 'coslate.db'));

/** Opening a store would make the folder, so a command that only reads one asks first. */
function assertDataFolder(folder: string): void {
  if (isDataFolder(folder)) return;
  throw new CoslateError('not_found', `${quote(folder, 300)} is not a data folder. Name one with --data.`);
}

/** Gives the store, and for SQLite what is wrong with its file's own structure. */
async function openStore({ data, database }: CheckFlags): Promise<{ store: Store; file: readonly string[] }> {
  if (database !== undefined) {
    const { PostgresStore } = await import('../storage/postgres/store.js');
    return { store: await PostgresStore.open({ url: database }), file: [] };
  }
  assertDataFolder(data);
  const { SqliteStore } = await import('../storage/sqlite/store.js');
  const store = new SqliteStore(data, { scrub: false });
  return { store, file: store.faults() };
}

function printVerdict({ workspace, revision, damage }: Verdict): void {
  if (damage.length === 0) print(`${workspace}: sound up to revision ${revision}`);
  for (const { part, present, cause } of damage)
    print(`${workspace}: damage in ${present ? '' : 'the history of '}${part}: ${cause}`);
}

/** The commands that open a data folder or a database themselves, with no server. */
export function addStoredDataCommands(program: Command): void {
  program
    .command('migrate')
    .description('Copy a data folder to Postgres. Stop its server first. If it is cut off, run it again.')
    .option('--data <folder>', 'the data folder', parsePath, DEFAULT_DATA)
    .addOption(databaseOption('the Postgres database to copy to').makeOptionMandatory())
    .action(async ({ data, database }: { data: string; database: string }) => {
      assertDataFolder(data);
      const { copyFolder } = await import('../storage/postgres/copy.js');
      const totals = { copied: 0, present: 0, failed: 0 };
      let shownAt = -Infinity;
      await copyFolder(data, database, ({ workspace, at, of, copied, commits, status, error }) => {
        const which = `[${at}/${of}] ${workspace}:`;
        if (status !== 'copying') totals[status]++;
        if (error) fail(`${which} ${error.message}`);
        else if (status === 'present') note(`${which} already there`);
        else if (status === 'copied') note(`${which} copied ${counted(commits, 'commit')}`);
        else if (copied < commits && performance.now() - shownAt >= PROGRESS_EVERY_MS) {
          shownAt = performance.now();
          note(`${which} ${copied} of ${commits} commits`);
        }
      });
      const { copied, present, failed } = totals;
      print(`Copied ${counted(copied, 'workspace')}; ${present} already there; ${failed} failed.`);
      const key = join(data, 'admin.key');
      if (existsSync(key)) note(`To keep the admin key, give every node the one in ${key} as COSLATE_ADMIN_KEY.`);
    });

  program
    .command('check [workspaces...]')
    .description("Verify stored data, and name what is damaged. Stop a data folder's server first.")
    .option('--data <folder>', 'the data folder', parsePath, DEFAULT_DATA)
    .addOption(databaseOption('check this Postgres database instead'))
    .option('--json', 'print JSON')
    .action(async (names: string[], flags: CheckFlags) => {
      const { checkStore } = await import('../engine/check.js');
      const { store, file } = await openStore(flags);
      const workspaces: Verdict[] = [];
      try {
        if (!flags.json) for (const fault of file) print(`coslate.db: ${fault}`);
        for await (const verdict of checkStore(store, names)) {
          workspaces.push(verdict);
          if (!flags.json) printVerdict(verdict);
        }
      } finally {
        await store.close();
      }
      if (flags.json) printJson({ file, workspaces });
      const damaged = workspaces.filter(({ damage }) => damage.length > 0).length;
      const all = counted(workspaces.length, 'workspace');
      if (damaged > 0) fail(`Found damage in ${damaged} of ${all}. Restore from a backup or a snapshot.`);
      else if (file.length > 0) fail('The database file is damaged. Snapshot its workspaces into a new data folder.');
      else if (!flags.json) print(`Checked ${all}. Nothing is damaged.`);
    });
}
