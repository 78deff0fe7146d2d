import type { Command } from 'commander';
import { CoslateError } from '../../shared/protocol/errors.js';
import type { EmbeddingOptions } from '../memory/embedders/embedder.js';
import { parseDuration } from './arguments.js';

export interface EmbeddingFlags {
  readonly embeddings?: string | true | undefined;
  readonly embeddingsUrl?: string | undefined;
  readonly embeddingsTimeout?: number | undefined;
}

export function addEmbeddingFlags(command: Command): Command {
  return command
    .option('--embeddings [model]', 'recall by meaning too; Xenova/all-MiniLM-L6-v2 unless given a hub name or folder')
    .option('--embeddings-url <url>', 'ask this OpenAI-compatible endpoint instead (key: COSLATE_EMBEDDINGS_KEY)')
    .option('--embeddings-timeout <duration>', 'how long a recall waits for the model; 3s unless given', parseDuration);
}

export function embeddingsFrom(flags: EmbeddingFlags): EmbeddingOptions | undefined {
  const { embeddings, embeddingsUrl: url, embeddingsTimeout: timeoutMs } = flags;
  if (embeddings !== undefined || url !== undefined) {
    const apiKey = process.env.COSLATE_EMBEDDINGS_KEY?.trim() || undefined;
    return { model: embeddings === true ? undefined : embeddings, url, apiKey, timeoutMs };
  }
  if (timeoutMs === undefined) return undefined;
  throw new CoslateError('invalid_input', '--embeddings-timeout has no effect without --embeddings.');
}
