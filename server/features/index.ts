import type { ServerFeature } from '../operations/feature.js';
import { adk } from './adk/feature.js';
import { article } from './article/feature.js';
import { documents } from './documents/feature.js';
import { langGraph } from './langgraph/feature.js';
import { machines } from './machines/feature.js';
import { messages } from './messages/feature.js';
import { notes } from './notes/feature.js';
import { once } from './once/feature.js';
import { ownContext } from './own-context/feature.js';
import { prompt } from './prompt/feature.js';
import { store } from './store/feature.js';
import { tasks } from './tasks/feature.js';
import { usage } from './usage/feature.js';

/** Every feature that the server runs. Their hooks are called in this order. */
export const SERVER_FEATURES: readonly ServerFeature[] = [
  prompt,
  usage,
  notes,
  once,
  machines,
  messages,
  ownContext,
  article,
  documents,
  tasks,
  adk,
  langGraph,
  store,
];
