import { defineConfig } from 'vitest/config';

// `shared/yjs` relies on Yjs's private fields, which any release may change. These are the tests that lean on it most,
// run on the oldest Yjs of the peer range. `npm test` runs them on the newest.
export default defineConfig({
  resolve: { alias: { yjs: 'yjs-oldest' } },
  test: {
    include: [
      'test/shared/yjs/oldest/version.check.ts',
      'test/shared/yjs/*.test.ts',
      'test/shared/state/{convergence,handles,lookups,runs,shortcuts,text}.test.ts',
      'test/server/engine/{admission,compaction,typing}.test.ts',
      'test/server/history/{going-back,recent,rich-revert}.test.ts',
      'test/client/replica/{carrying,undo-after-compaction}.test.ts',
    ],
    // Left to Node, these would load the newest Yjs beside it.
    server: { deps: { inline: ['y-protocols', 'y-websocket'] } },
    isolate: false,
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
