import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { describe } from 'vitest';
import { SqliteStore } from '../../../server/storage/sqlite/store.js';
import { scratchFolder } from '../../support/world.js';
import { storeConformance } from './store-conformance.js';

describe('SQLite as a Store', () => {
  storeConformance(() => {
    const folder = scratchFolder();
    return {
      open: () => new SqliteStore(folder),
      lose(table, revision) {
        const database = new Sqlite(join(folder, 'coslate.db'));
        database.prepare(`DELETE FROM ${table} WHERE revision = ?`).run(revision);
        database.close();
      },
      damage(table, stream) {
        const database = new Sqlite(join(folder, 'coslate.db'));
        database.prepare(`UPDATE ${table} SET bytes = zeroblob(length(bytes)) WHERE stream = ?`).run(stream);
        database.close();
      },
    };
  });
});
