import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: [
      'test/cluster/*.cluster.ts',
      // These run as they do under `npm test`, but `startWorld` puts them on Postgres.
      'test/{server,client,context}/*.test.ts',
      'test/server/memory/*.test.ts',
      'test/server/cli/history*.test.ts',
      'test/fuzz/{http,sockets}.test.ts',
    ],
    // These are about SQLite's own files, or about nothing that a store could change.
    exclude: ['**/sqlite-*', '**/{narrator,openapi,package,tokenizer}.test.ts'],
    globalSetup: 'test/cluster/setup.mjs',
    // Much of the time goes to waiting for other processes.
    maxWorkers: 3,
    testTimeout: 120_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 30_000 } },
  },
});
