import { defineConfig } from 'vitest/config';

export default defineConfig({ test: { include: ['test/compatibility/record.ts'], testTimeout: 600_000 } });
