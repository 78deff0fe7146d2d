import { defineConfig } from 'vitest/config';

/** The tests of editing and of working offline, which run in both browsers. */
const IN_FIREFOX = '{writing,moving,suggesting,offline,unsent,two-pages}';

const project = (name: string, files: string) => ({
  extends: true as const,
  test: { name, include: [`test/client/web/${files}.browser.ts`], env: { COSLATE_TEST_BROWSER: name } },
});

export default defineConfig({
  test: {
    projects: [project('chromium', '*'), project('firefox', IN_FIREFOX)],
    fileParallelism: false,
    isolate: false,
    setupFiles: 'test/client/web/close-browser.ts',
    testTimeout: 180_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 30_000 } },
  },
});
