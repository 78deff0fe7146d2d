export type { FreshContextOptions, Membership, ToolName, ToolOptions } from '../member.js';
export { freshContext } from './context.js';
export { CoslateSession, type SessionOptions } from './session.js';
export { coslateTools } from './tools.js';
