import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import { messageOf } from '../../../shared/base/errors.js';

export interface ModelSetup {
  /** The file of `@huggingface/transformers`. */
  readonly runtime: string;
  readonly model: string;
  readonly dtype: 'q8' | 'fp32';
  readonly cache: string | undefined;
}

export interface ModelRequest {
  readonly id: number;
  readonly texts: readonly string[];
}

export type ModelReply = { readonly id: number } & ({ readonly vectors: Float32Array[] } | { readonly error: string });

type Extractor = (text: string, options: { pooling: 'mean'; normalize: true }) => Promise<{ data: Float32Array }>;

/** What is used of the package. It is an optional peer, so its own types are not there to compile against. */
interface Transformers {
  readonly env: { cacheDir: string; remoteHost: string };
  pipeline(task: 'feature-extraction', model: string, options: object): Promise<Extractor>;
}

const { runtime, model, dtype, cache }: ModelSetup = JSON.parse(process.argv[2] ?? '');
let loading: Promise<Extractor> | undefined;

async function load(): Promise<Extractor> {
  const { env, pipeline }: Transformers = createRequire(import.meta.url)(runtime);
  if (cache) env.cacheDir = cache;
  env.remoteHost = process.env.HF_ENDPOINT || env.remoteHost;
  // One core is left for the server.
  const session_options = { intraOpNumThreads: Math.max(1, Math.min(4, availableParallelism() - 1)) };
  return pipeline('feature-extraction', model, { dtype, session_options });
}

async function answer({ id, texts }: ModelRequest): Promise<ModelReply> {
  let extract: Extractor;
  try {
    loading ??= load();
    extract = await loading;
  } catch (error) {
    loading = undefined;
    return { id, error: `The embedding model could not be loaded: ${messageOf(error).replace(/\.?$/, '.')}` };
  }
  try {
    // One at a time, so that a query gets its turn in the middle of a batch and no vector depends on its neighbours.
    const vectors: Float32Array[] = [];
    for (const text of texts) vectors.push((await extract(text, { pooling: 'mean', normalize: true })).data);
    return { id, vectors };
  } catch {
    return { id, error: 'The embedding model failed. Check that it is made for feature extraction.' };
  }
}

process.on('message', async (request: ModelRequest) => process.send?.(await answer(request)));
process.on('disconnect', () => process.exit());
