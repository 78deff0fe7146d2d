import { CoslateError } from '../base/errors.js';
import { withoutFragment } from '../features/prompt/block.js';
import { type Address, inputOf, readCall } from './address.js';
import { beginningOf } from './budget.js';
import { badCursor } from './pages.js';
import { badCall, type Reply, type ToolContext } from './tool.js';
import { decodeReading, encodeReading, extend, nothingOf, shownOf, versionOf } from './version.js';

/** Room in a page of text for the fields around it. */
const TEXT_ENVELOPE_BYTES = 450;

/** The bytes that a text may take in a reply. A section leaves its draft only half of a page. */
export const textRoom = ({ replyBytes }: ToolContext, inSection: boolean): number =>
  Math.floor((replyBytes - TEXT_ENVELOPE_BYTES) / (inSection ? 2 : 1));

/** As much of a text as fits. `length` is that of all that is left to show. */
export function fitText(text: string, bytes: number, length = text.length): string {
  const beginning = beginningOf(text, bytes);
  return beginning.length < length ? withoutFragment(beginning) : beginning;
}

/** Whether the error says that a revision was pruned or purged. */
const isForgotten = (error: unknown): boolean =>
  error instanceof CoslateError && error.code === 'not_found' && 'earliest' in Object(error.details);

/**
 * All pages show the text as of the first one's revision, so they join up whatever others write meanwhile. The cursor
 * carries what was shown so far, so each page's version covers it and the pages before it.
 */
export async function textPage(context: ToolContext, address: Address, cursor: string | undefined): Promise<Reply> {
  const { epoch } = await context.call('workspace.head', {});
  const nothing = nothingOf(epoch, address);
  const purpose = `cursor ${nothing.print}`;
  const earlier = cursor === undefined ? undefined : decodeReading(cursor, purpose);
  if (cursor !== undefined && !earlier) throw badCursor();
  const before = earlier?.texts[0] ?? nothing;
  const gone = new CoslateError('changed', 'The text of the page before is no longer kept. Read it without a cursor.');

  const page = await context
    .call('text.get', { ...inputOf(address), at: earlier?.revision, from: before.length, limit: context.replyBytes })
    .catch((error) => Promise.reject(isForgotten(error) ? gone : error));
  if (earlier && page.length <= before.length) throw gone;
  const revision = earlier?.revision ?? page.revision;
  const text = fitText(page.text, textRoom(context, false), page.length - before.length);
  const shown = extend(before, text);
  const reading = { revision, texts: [shown] };
  return {
    revision,
    version: encodeReading(reading),
    text,
    cursor: shown.length < page.length ? encodeReading(reading, purpose) : undefined,
    note: earlier && 'This "version" covers all pages so far. A rewrite with it replaces them all.',
  };
}

/** Some lines of a text as it is now. A version covers only a beginning, so lines from further on come without one. */
export async function linesPage(context: ToolContext, address: Address, line = 1, count = Infinity): Promise<Reply> {
  if (count < 0) throw badCall('"lines" must be at least 1.');
  const { epoch } = await context.call('workspace.head', {});
  const { text: whole, revision } = await context.call('text.get', inputOf(address));
  const all = whole.match(/[^\n]*\n|[^\n]+/g) ?? [];
  const first = line < 0 ? Math.max(all.length + line, 0) : line - 1;
  if (first > 0 && first >= all.length) throw badCall(`There is no line ${line}: the text has ${all.length}.`);
  const wanted = all.slice(first, first + count).join('');
  const fitting = beginningOf(wanted, textRoom(context, false));
  const uncut = fitting === wanted ? wanted : fitting.slice(0, fitting.lastIndexOf('\n') + 1);
  const text = uncut || fitText(wanted, textRoom(context, false));
  const last = first + (text.match(/\n|[^\n]$/g)?.length ?? 0);
  const note =
    text !== uncut
      ? 'This line is cut. Read without "line" for all of it.'
      : first > 0 && 'To change these lines, use "edit".';
  return {
    revision,
    version: first === 0 ? versionOf(epoch, revision, [{ address, text }]) : undefined,
    text,
    firstLine: first + 1,
    lastLine: last,
    totalLines: all.length,
    note: note || undefined,
  };
}

/** A text as it was when a reply showed it. */
export interface Seen {
  readonly shown: string;
  /** What followed, and was not shown. */
  readonly rest: string;
}

/** Finds what a version showed of a text, or throws an error that says what to read. */
export async function seenIn(
  { call }: ToolContext,
  head: { readonly epoch: string; readonly revision: number },
  address: Address,
  version: string,
): Promise<Seen> {
  const refusal = (reason: string): CoslateError =>
    badCall(`${reason} Call ${readCall(address)}, and pass the "version" of that reply exactly.`);
  const otherText =
    'That version is of another text, such as an earlier one at this path, or its reply left this one out, or the text was erased since.';
  const reading = decodeReading(version);
  if (!reading) throw refusal('No reply gave that version for a text.');
  if (reading.revision > head.revision) throw refusal(otherText);
  const { text } = await call('text.get', { ...inputOf(address), at: reading.revision }).catch((error) =>
    Promise.reject(isForgotten(error) ? refusal('That version is older than the history that is kept.') : error),
  );
  const length = shownOf(reading, head.epoch, address, text);
  if (length === undefined || (length === 0 && text !== '')) throw refusal(otherText);
  return { shown: text.slice(0, length), rest: text.slice(length) };
}
