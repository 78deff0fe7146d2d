import { CoslateError } from '../../../shared/protocol/errors.js';
import type { Embedder, EmbeddingOptions } from './embedder.js';
import { endpointEmbedder } from './endpoint.js';
import { LocalEmbedder } from './local.js';

const DEFAULT_MODEL = 'Xenova/all-MiniLM-L6-v2';

/** Checks the options, but neither loads nor calls the model. `cache` is where models from the hub are kept. */
export function openEmbedder({ model, url, apiKey }: EmbeddingOptions, cache: string | undefined): Embedder {
  if (typeof model === 'object') return model;
  if (url === undefined) return new LocalEmbedder(model ?? DEFAULT_MODEL, cache);
  if (model) return endpointEmbedder({ url, model, apiKey });
  throw new CoslateError(
    'invalid_input',
    'An embedding endpoint needs the name of a model, such as --embeddings text-embedding-3-small.',
  );
}
