import { writeJson } from '../../../shared/base/large-json.js';
import { atOnce, mapping, type Work } from '../../../shared/base/slices.js';
import type { Block } from '../../../shared/features/prompt/block.js';
import { type Fitted, fitterFor, withinBudget } from '../../../shared/features/prompt/budget.js';
import { defaultTokenizer } from '../../../shared/features/prompt/tokenizer.js';

// Neither loading the tokenizer nor counting a long text can pause, so the server does both on a worker thread.

/** `Fitted` as JSON. For each block in order, `kept` says if it is shown whole, or has what is shown of it. */
type Fitting = Omit<Fitted, 'kept'> & { readonly kept: readonly (Block | boolean)[] };

/** The thread's side. The blocks come as JSON text, which unlike a structured clone can be written in slices. */
export async function fitPrompt(json: string, maxTokens: number): Promise<Fitting> {
  const blocks: Block[] = JSON.parse(json);
  const { kept, ...printed } = atOnce(fitterFor(await defaultTokenizer())(blocks, maxTokens));
  return { ...printed, kept: blocks.map((block) => kept.get(block) === block || (kept.get(block) ?? false)) };
}
// Each new thread would have to load the tokenizer.
fitPrompt.keepsThread = true;

/** The server's `Fit`. It waits for the thread, so it cannot run `atOnce`. */
export function* fitOffThread(blocks: readonly Block[], maxTokens: number): Work<Fitted> {
  let json = '';
  yield* writeJson(yield* mapping(blocks, (block) => withinBudget(block, maxTokens)), (piece) => {
    json += piece;
  });
  let fitting: Fitting | undefined;
  yield async (runtime) => {
    fitting = await (runtime.offload?.(fitPrompt, [json, maxTokens]) ?? fitPrompt(json, maxTokens));
  };
  if (!fitting) throw new Error('Fitting a prompt was not waited for.');
  const kept = new Map<Block, Block>();
  for (const [index, block] of blocks.entries()) {
    const shown = fitting.kept[index];
    if (shown) kept.set(block, shown === true ? block : shown);
    yield;
  }
  return { ...fitting, kept };
}
