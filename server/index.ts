export type { Limits } from '../shared/protocol/limits.js';
export type { Embedder, EmbeddingOptions } from './memory/embedders/embedder.js';
export { createServer, type Server, type ServerOptions } from './server.js';
