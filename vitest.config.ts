import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { sharingProcesses } from './test/support/projects.js';

export default defineConfig({
  test: {
    projects: sharingProcesses(['test/**/*.test.ts'], [], (file) => file.endsWith('.test.ts')),
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Tests spend much of their time waiting for sockets and the disk, so even a small machine runs three files at once.
    maxWorkers: Math.max(3, availableParallelism() - 1),
  },
});
