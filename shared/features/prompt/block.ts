import { z } from 'zod';
import type { Frozen } from '../../base/json.js';
import type { ChatMessage } from './chat.js';
import { cutMessage } from './message-size.js';
import { CUT_MARK, LINE_END, markLines, printQuotation, type Quotation, shorten } from './quotation.js';

/** The parts of a prompt with their headings, in order. The slowly changing come first, so that prompt caches hit. */
export const HEADINGS = {
  instructions: '',
  outline: 'Outline',
  goals: 'Your goals',
  section: 'Section in focus',
  document: 'Document in focus',
  documents: 'Documents',
  state: 'State',
  workflow: 'Workflow',
  tasks: 'Tasks',
  claims: 'Claims',
  notes: 'Recalled notes',
  observations: 'Your observations',
  messages: 'Unread messages',
  changes: 'Changes by others',
  members: 'Display names',
  conversation: 'Conversation',
} as const;

export type Part = keyof typeof HEADINGS;

/** The parts that a caller may choose. The cast holds because the keys are exactly those of the type. */
export const partSchema = z.enum(Object.keys(HEADINGS) as Part[]).exclude(['instructions', 'changes', 'members']);

/** What is kept when not everything fits, from the most important. */
export const RANKS = [
  'required',
  'workflow',
  'request',
  'lastTurn',
  'focus',
  'goals',
  'messages',
  'outline',
  'recentTurns',
  'notes',
  'research',
  'documents',
  'state',
  'observations',
  'olderTurns',
  'moreDocuments',
] as const;

/** A text by its name, or a section's draft. */
export interface TextAddress {
  readonly partition: string;
  readonly name?: string | undefined;
  readonly section?: string | undefined;
}

/** The unit that a prompt keeps, cuts short or leaves out. */
export interface Block {
  readonly part: Part;
  /** How the list of omissions names it. */
  readonly name: string;
  readonly rank: (typeof RANKS)[number];
  /** Within a rank, lower is kept first. */
  readonly age?: number;
  /** Given if it is one of a long series, which a prompt stops trying once several have not fitted. */
  readonly series?: string;
  /** Given if it only stands for this many entries that were never tried. It is always left out. */
  readonly count?: number;
  /** Our own words, or the member's instructions. They are never cut. */
  readonly plain?: string;
  readonly quotations?: readonly Quotation[];
  /** For a turn of the conversation: what stands for it among chat messages. */
  readonly chat?: readonly Frozen<ChatMessage>[];
  /** Signed reasoning in `chat` that takes space although it cannot be cut. */
  readonly sealed?: string;
  /** The paths of the state that it shows, for a conditional write. */
  readonly reads?: readonly string[];
  /** The text that it shows, which begins at `start` in its one quotation. With no quotation, that text is empty. */
  readonly shows?: { readonly address: TextAddress; readonly start: number };
}

export type BlockId = Pick<Block, 'part' | 'name'>;

/** Where a text may end, from the best place to the worst: after a line, a sentence, a word. */
const ENDINGS = [/\n/g, /[.!?]["'’”)\]]*[ \t]+|[。！？][」』）]*/g, /[ \t]+/g];

/**
 * Drops the unfinished line, sentence or word from the beginning of a longer text, if that loses at most a third of it.
 * A model that rewrites the beginning then has no fragment to complete.
 */
export function withoutFragment(beginning: string): string {
  const from = Math.floor((beginning.length * 2) / 3);
  for (const ending of ENDINGS) {
    const last = [...beginning.slice(from).matchAll(ending)].at(-1);
    if (last) return beginning.slice(0, from + last.index + last[0].length);
  }
  return beginning;
}

/** A block with each of its texts cut to a length. */
export function cutBlock(block: Block, length: number): Block {
  const endOf = (text: string): number =>
    block.shows && text.length > length + CUT_MARK.length ? withoutFragment(text.slice(0, length)).length : length;
  return {
    ...block,
    quotations: block.quotations?.map(({ label, text }) => ({ label, text: shorten(text, endOf(text)) })),
    chat: block.chat?.map((message) => cutMessage(message, length)),
  };
}

/** A text that members can rewrite, or the beginning of it that a prompt has. */
export interface ShownText {
  readonly address: TextAddress;
  readonly text: string;
}

/** What a model reads of a block's text, where `kept` is what the prompt has of the block. */
export function shownText({ shows, quotations }: Block, kept: Block | undefined): ShownText | undefined {
  if (!shows || !kept) return undefined;
  const printed = kept.quotations?.[0]?.text ?? '';
  const isCut = printed !== (quotations?.[0]?.text ?? '');
  const text = printed.slice(shows.start, isCut ? -CUT_MARK.length : undefined);
  // Quoting alters rare line ends and special tokens, and a rewrite would copy the altered ones.
  const isExact = markLines(text).replace(/^> ?/gm, '') === text;
  return isExact && (text || !isCut) ? { address: shows.address, text } : undefined;
}

/** Prints blocks in the order given, with a heading for each part. A label is not repeated for one-line entries. */
export function printBlocks(blocks: readonly Block[]): string {
  const lines: string[] = [];
  let part: Part | undefined;
  let lastLabel: string | undefined;
  for (const block of blocks) {
    if (block.part !== part && HEADINGS[block.part]) lines.push(`${part ? '\n' : ''}## ${HEADINGS[block.part]}`);
    if (block.part !== part || block.plain) lastLabel = undefined;
    part = block.part;
    if (block.plain) lines.push(block.plain);
    for (const { label, text } of block.quotations ?? []) {
      const oneLine = !LINE_END.test(text) && !block.chat;
      lines.push(label === lastLabel && oneLine ? markLines(text) : printQuotation({ label, text }));
      lastLabel = oneLine ? label : undefined;
    }
  }
  return lines.join('\n');
}
