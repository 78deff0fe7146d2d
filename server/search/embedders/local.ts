import { type ChildProcess, fork } from 'node:child_process';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { CoslateError, quote } from '../../../shared/base/errors.js';
import type { Embedder } from './embedder.js';
import type { ModelReply, ModelRequest, ModelSetup } from './local-process.js';

const RUNTIME = '@huggingface/transformers';

/** Beside Coslate, or else in the current project, which is where it is when Coslate runs through npx. */
function findRuntime(): string {
  for (const from of [import.meta.url, resolve('package.json')]) {
    try {
      return createRequire(from).resolve(RUNTIME);
    } catch {}
  }
  throw new CoslateError(
    'invalid_input',
    `A local embedding model needs the package ${RUNTIME}. Run "npm install ${RUNTIME}", or use --embeddings-url.`,
  );
}

/** The runtime's own errors come only at the first recall, and name neither the file nor the cause. */
function assertUsable(folder: string, weights: string): void {
  const refusal = (file: string, cause: string): CoslateError =>
    new CoslateError('invalid_input', `The model's file ${quote(file, 300)} ${cause}.`);
  if (statSync(weights).size < 1024 && readFileSync(weights, 'latin1').startsWith('version https://git-lfs'))
    throw refusal(weights, 'is only a pointer to the weights. Run "git lfs pull" in its folder');
  const settings = ['config.json', 'tokenizer.json', 'tokenizer_config.json'].map((name) => join(folder, name));
  for (const file of settings.filter(existsSync)) {
    const text = new TextDecoder().decode(readFileSync(file));
    try {
      JSON.parse(text);
    } catch {
      throw refusal(file, 'is not JSON in UTF-8. Save it as UTF-8, or download it again');
    }
  }
}

function findModel(model: string): Pick<ModelSetup, 'model' | 'dtype'> & { name: string } {
  if (!existsSync(model) && /^\w[\w.-]*\/[\w.-]+$/.test(model)) return { model, dtype: 'q8', name: `hub:${model}` };
  for (const [file, dtype] of [
    ['model_quantized.onnx', 'q8'],
    ['model.onnx', 'fp32'],
  ] as const) {
    const weights = join(model, 'onnx', file);
    if (!existsSync(weights)) continue;
    assertUsable(model, weights);
    return { model: resolve(model), dtype, name: `folder:${resolve(model)}:${statSync(weights).size}` };
  }
  throw new CoslateError(
    'invalid_input',
    `${quote(model, 300)} is neither a folder with onnx/model.onnx nor a hub name such as Xenova/all-MiniLM-L6-v2. For a hosted model, add --embeddings-url.`,
  );
}

/** A model in a process of its own: ONNX Runtime blocks the thread that calls it, and a crash in it stays there. */
export class LocalEmbedder implements Embedder {
  readonly name: string;
  readonly #setup: ModelSetup;
  readonly #waiting = new Map<number, (reply: ModelReply) => void>();
  #child: ChildProcess | undefined;
  #lastId = 0;

  constructor(model: string, cache: string | undefined) {
    const { name, ...found } = findModel(model);
    this.name = name;
    this.#setup = { ...found, runtime: findRuntime(), cache: cache && resolve(cache) };
  }

  embed(texts: readonly string[]): Promise<readonly Float32Array[]> {
    return new Promise((settle, fail) => {
      const request: ModelRequest = { id: ++this.#lastId, texts };
      this.#waiting.set(request.id, (reply) => {
        this.#waiting.delete(request.id);
        if ('vectors' in reply) settle(reply.vectors);
        else fail(new CoslateError('unavailable', reply.error));
      });
      this.#child ??= this.#start();
      this.#child.send(request);
    });
  }

  close(): void {
    this.#child?.kill('SIGKILL');
  }

  #start(): ChildProcess {
    const child = fork(new URL('./local-process.js', import.meta.url), [JSON.stringify(this.#setup)], {
      execArgv: [],
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });
    const ended = (): void => {
      if (this.#child !== child) return;
      this.#child = undefined;
      for (const [id, answer] of this.#waiting) answer({ id, error: "The embedding model's process has ended." });
    };
    return child
      .on('message', (reply: ModelReply) => this.#waiting.get(reply.id)?.(reply))
      .on('error', ended)
      .on('exit', ended);
  }
}
