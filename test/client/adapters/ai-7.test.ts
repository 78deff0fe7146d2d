import { vi } from 'vitest';

// The same tests, with `ai` 7 in place of `ai` 6 for them and for the adapter.
vi.mock('ai', () => import('ai-7'));
vi.mock('ai/test', () => import('ai-7/test'));

await import('./ai.test.js');
