import { test } from 'vitest';
import { expectExampleToRun } from '../support/manual.js';

test('the team of the guide to tasks prints what it says', () =>
  expectExampleToRun('guides/tasks.md', '## A team for an incident', 'js'));
