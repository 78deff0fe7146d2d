import { firstWhere } from '../../../shared/base/arrays.js';
import { globMatcher } from '../../../shared/base/glob.js';
import { inSlices, offThread, type Work } from '../../../shared/base/slices.js';
import { readingListing } from '../../../shared/features/documents/listing.js';
import type { Parsed, Result } from '../../../shared/protocol/operations/table.js';
import { readingContent } from '../../../shared/state/content.js';
import type { Source } from '../../../shared/state/source.js';
import type { Context } from '../../dispatch/context.js';
import { Deferred } from '../../dispatch/handler.js';
import type { Workspace } from '../../engine/workspace.js';
import { type Lines, type Matched, matchLines, type Sought } from './match-lines.js';

/** About how many characters go to a thread at once. Copying them takes the main thread a millisecond. */
const BATCH_LENGTH = 1_000_000;
/** An exact search takes this many times less for each character of its pattern than what `offThread` is made for. */
const CHEAPER_BY = 50;
/** The steps of one job on a worker thread, at worst a tenth of a second. Others' jobs get their turn between two. */
const JOB_STEPS = 5_000_000;
/** The steps of one request. */
const REQUEST_STEPS = 20 * JOB_STEPS;

type Found = Result<'document.grep'>;

interface Batch {
  readonly texts: Lines[];
  length: number;
}

/** The texts to search, in the order of their paths. There is always one batch, so a wrong pattern is always told. */
function* batchesOf(source: Source, { glob, after = '0:' }: Parsed<'document.grep'>): Work<Batch[]> {
  const isWanted = globMatcher(glob ?? '**');
  const [done, from] = [Number.parseInt(after, 10), after.slice(after.indexOf(':') + 1)];
  const { entries } = yield* readingListing(source);
  let batch: Batch = { texts: [], length: 0 };
  const batches = [batch];
  for (const { id, path, binary } of entries.slice(firstWhere(entries, (entry) => entry.path >= from))) {
    yield;
    if (binary || !isWanted(path)) continue;
    if (batch.length >= BATCH_LENGTH) {
      batch = { texts: [], length: 0 };
      batches.push(batch);
    }
    const text = yield* readingContent(source.doc, id);
    batch.texts.push({ path, text, done: path === from ? done : 0 });
    batch.length += text.length + path.length;
  }
  return batches;
}

const restOf = (texts: readonly Lines[], stop: Omit<Lines, 'text'>): Lines[] =>
  texts.filter(({ path }) => path >= stop.path).map((text) => (text.path === stop.path ? { ...text, ...stop } : text));

function* search(batches: readonly Batch[], sought: Sought, limit: number): Work<Found> {
  let matches: Found['matches'] = [];
  let steps = 0;
  for (const batch of batches) {
    // Even compiling a regular expression can take too long for the main thread.
    const size = sought.regex ? Infinity : (batch.length * (sought.pattern.length + 8)) / CHEAPER_BY;
    for (let texts: readonly Lines[] | undefined = batch.texts; texts; ) {
      const allowance = { matches: limit - matches.length, steps: Math.min(JOB_STEPS, REQUEST_STEPS - steps) };
      const { left, stop, ...found }: Matched = yield* offThread(size, matchLines, texts, sought, allowance);
      matches = matches.concat(found.matches);
      steps += allowance.steps - left.steps;
      if (stop && (left.steps > 0 || steps >= REQUEST_STEPS)) return { matches, next: `${stop.done}:${stop.path}` };
      texts = stop && restOf(texts, stop);
      yield;
    }
  }
  return { matches, next: null };
}

/** The texts are taken at one revision. They are searched outside the loop, so the workspace's writers do not wait. */
export async function grep(context: Context<Workspace>, input: Parsed<'document.grep'>): Promise<Deferred<Found>> {
  const { partition, pattern, regex, ignoreCase, limit } = input;
  const batches = await context.run(batchesOf(context.source(partition), input));
  const { runtime } = context.workspace.environment;
  return new Deferred(async () => {
    const found = await inSlices(
      runtime,
      search(batches, { pattern, regex, ignoreCase, context: input.context }, limit),
    );
    return (later) => {
      // The caller may have left the team meanwhile.
      later.source(partition);
      return found;
    };
  });
}
