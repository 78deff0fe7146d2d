export type { Limits } from '../shared/protocol/limits.js';
export { createServer, type Server, type ServerOptions } from './server.js';
