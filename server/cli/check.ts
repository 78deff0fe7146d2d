import type { Command } from 'commander';
import type { Store } from '../storage/store.js';
import type { Verdict } from '../workspace/check.js';
import { DEFAULT_DATA, parsePath } from './arguments.js';
import { assertDataFolder } from './data-folder.js';
import { databaseOption } from './database.js';
import { counted, fail, print, printJson } from './output.js';

interface CheckFlags {
  readonly data: string;
  readonly database?: string;
  readonly json?: boolean;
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

export function addCheckCommand(program: Command): void {
  program
    .command('check [workspaces...]')
    .description("Verify stored data, and name what is damaged. Stop a data folder's server first.")
    .option('--data <folder>', 'the data folder', parsePath, DEFAULT_DATA)
    .addOption(databaseOption('check this Postgres database instead'))
    .option('--json', 'print JSON')
    .action(async (names: string[], flags: CheckFlags) => {
      const { checkStore } = await import('../workspace/check.js');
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
