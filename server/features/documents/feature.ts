import { documentsFeature } from '../../../shared/features/documents/feature.js';
import type { ServerFeature } from '../../operations/feature.js';
import { documentEvents } from './events.js';
import { fileHandlers, fileHooks } from './files.js';
import { grep } from './grep.js';
import { documentHandlers } from './handlers.js';
import { handTextsToEditors } from './handover.js';
import { documentHistory } from './history.js';
import { documentPassages } from './passages.js';
import { documentTexts } from './texts.js';

export const documents: ServerFeature<keyof typeof documentsFeature.operations> = {
  ...documentsFeature,
  ...documentTexts,
  ...documentEvents,
  ...documentHistory,
  handlers: { ...documentHandlers, ...fileHandlers, 'document.grep': grep },
  passages: documentPassages,
  beforeCommit: handTextsToEditors,
  ...fileHooks,
};
