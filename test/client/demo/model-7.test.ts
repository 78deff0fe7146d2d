import { vi } from 'vitest';

// The same tests, on the later majors of the two packages that the demo's model needs.
vi.mock('ai', () => import('ai-7'));
vi.mock('@ai-sdk/openai-compatible', () => import('openai-compatible-3'));

await import('./model.test.js');
