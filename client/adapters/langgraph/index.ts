export type { FreshContextOptions, Membership, ToolName, ToolOptions } from '../member.js';
export {
  type CoslateMiddleware,
  coslateMiddleware,
  coslateTools,
  freshContext,
  type MiddlewareOptions,
} from './agents.js';
export { CoslateSaver, type SaverOptions } from './saver.js';
export { CoslateStore, type StoreOptions } from './store.js';
