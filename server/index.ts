export type { Limits } from '../shared/base/limits.js';
export type { Embedder, EmbeddingOptions } from './search/embedders/embedder.js';
export { createServer, type Server, type ServerOptions } from './server.js';
