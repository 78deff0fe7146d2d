import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import { DEFAULT_DATA, parsePath } from './arguments.js';
import { assertDataFolder } from './data-folder.js';
import { databaseOption } from './database.js';
import { counted, fail, note, print } from './output.js';

const PROGRESS_EVERY_MS = 1000;

export function addMigrateCommand(program: Command): void {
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
}
