import { rootName } from '../../base/roots.js';
import type { Feature } from '../../protocol/feature.js';
import { NOTES } from './notes.js';
import { noteOperations } from './operations.js';
import { notesPrompt } from './prompt.js';

export const notesFeature = {
  operations: noteOperations,
  roots: [{ in: 'any', root: rootName('map', NOTES), bookkeeping: true }],
  prompt: notesPrompt,
} satisfies Feature;
