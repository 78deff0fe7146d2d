import { sharedWords } from '../shared/annotations/redaction.js';
import { CoslateError } from '../shared/base/errors.js';
import { parseMarkdown, printMarkdown } from '../shared/features/article/markdown.js';
import { alignNumbered } from '../shared/merge/align-long.js';
import { diffText } from '../shared/merge/diff.js';
import { mergeText } from '../shared/merge/merge.js';
import { patchOf } from '../shared/merge/patch.js';
import { proposalOf } from '../shared/merge/proposal.js';
import { parseBlocks, parseLine } from '../shared/rich/parse.js';
import type { Outcome } from './base/threads.js';
import { hashRequestText } from './dispatch/request-hash.js';
import { matchLines } from './features/documents/match-lines.js';
import { fitPrompt } from './features/prompt/fit-prompt.js';
import { linesOf } from './history/undo/text-state.js';
import { placesIn } from './search/cuts.js';
import { manifestText, parseManifest, wasWritten } from './storage/snapshot/manifest.js';

// What a worker thread loads.

/** The pure functions that `offThread` may be given, by name. */
const JOBS: Record<string, (...input: never[]) => unknown> = {
  alignNumbered,
  diffText,
  fitPrompt,
  hashRequestText,
  linesOf,
  manifestText,
  matchLines,
  mergeText,
  parseBlocks,
  parseLine,
  parseManifest,
  parseMarkdown,
  patchOf,
  placesIn,
  printMarkdown,
  proposalOf,
  sharedWords,
  wasWritten,
};

export default async function run({ name, input }: { name: string; input: never[] }): Promise<Outcome> {
  const job = JOBS[name];
  if (!job) throw new Error(`${name} is not among the jobs of a worker thread.`);
  try {
    return { json: JSON.stringify(await job(...input)) };
  } catch (error) {
    // Crossing threads would strip it of its class.
    if (error instanceof CoslateError) return { error: error.toJSON() };
    throw error;
  }
}
