import { test } from 'vitest';
import { expectExampleToRun } from '../../support/manual.js';

// It is here because `npm test` needs no program but Node.
test("the manual's curl example prints what it says", () => expectExampleToRun('reference/http.md', '# HTTP', 'sh'));
