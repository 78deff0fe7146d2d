import { defineConfig } from 'vitest/config';
import { sharingProcesses } from '../../support/projects.js';

const INCLUDE = [
  'test/server/cluster/*.cluster.ts',
  // These run as they do under `npm test`, but `startWorld` puts them on Postgres.
  'test/server/*.test.ts',
  'test/server/{engine,dispatch,history,search,snapshots,feed,operations,storage,transport,features/*}/*.test.ts',
  'test/server/cli/{history*,context}.test.ts',
  'test/shared/{state,annotations,features/prompt,features/own-context}/*.test.ts',
  'test/shared/tools/tool-replies.test.ts',
  'test/client/*.test.ts',
  'test/client/{replica,work,features/*}/*.test.ts',
  'test/client/adapters/ai.test.ts',
  'test/fuzz/{http,sockets}.test.ts',
];
// These are about SQLite's own files, or about nothing that a store could change.
const EXCLUDE = ['**/sqlite-*', '**/{change-reader,openapi,package,tokenizer,annotations,lookups,runs}.test.ts'];

export default defineConfig({
  test: {
    projects: sharingProcesses(INCLUDE, EXCLUDE, (file) => file.endsWith('.cluster.ts')),
    globalSetup: 'test/server/cluster/setup.mjs',
    // Much of the time goes to waiting for other processes.
    maxWorkers: 3,
    testTimeout: 120_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 30_000 } },
  },
});
