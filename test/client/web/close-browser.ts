import { afterAll } from 'vitest';
import { closeBrowser } from './pages.js';

// The files share a process and its modules, but this one runs before each of them.
afterAll(closeBrowser);
