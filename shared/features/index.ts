import type { Feature } from '../protocol/feature.js';
import { OwnedRoots } from '../protocol/owned-roots.js';
import { adkFeature } from './adk/feature.js';
import { articleFeature } from './article/feature.js';
import { documentsFeature } from './documents/feature.js';
import { langGraphFeature } from './langgraph/feature.js';
import { machinesFeature } from './machines/feature.js';
import { messagesFeature } from './messages/feature.js';
import { notesFeature } from './notes/feature.js';
import { onceFeature } from './once/feature.js';
import { ownContextFeature } from './own-context/feature.js';
import { promptFeature } from './prompt/feature.js';
import { storeFeature } from './store/feature.js';
import { tasksFeature } from './tasks/feature.js';
import { usageFeature } from './usage/feature.js';

// Each of these adds to the type `Operations`, so a program that reads the built declarations must be led to them.
export type {} from './adk/artifact-operations.js';
export type {} from './adk/operations.js';
export type {} from './article/operations.js';
export type {} from './documents/file-operations.js';
export type {} from './documents/grep-operation.js';
export type {} from './documents/operations.js';
export type {} from './langgraph/operations.js';
export type {} from './machines/operations.js';
export type {} from './messages/operations.js';
export type {} from './notes/operations.js';
export type {} from './once/operations.js';
export type {} from './own-context/operations.js';
export type {} from './prompt/operations.js';
export type {} from './store/operations.js';
export type {} from './tasks/operations.js';
export type {} from './usage/operations.js';

/** Every feature. Each may build on those before it. */
export const FEATURES: readonly Feature[] = [
  promptFeature,
  usageFeature,
  notesFeature,
  onceFeature,
  machinesFeature,
  messagesFeature,
  ownContextFeature,
  articleFeature,
  documentsFeature,
  tasksFeature,
  adkFeature,
  langGraphFeature,
  storeFeature,
];

export const OWNED_ROOTS = new OwnedRoots(FEATURES);
