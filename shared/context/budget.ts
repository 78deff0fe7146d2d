import { setIfUndefined } from 'lib0/map';
import { CoslateError } from '../protocol/errors.js';
import type { Frozen } from '../state/json.js';
import { type Block, CUT_MARK, cutBlock, HEADINGS, markLines, type Part, printBlocks, RANKS } from './block.js';
import type { ChatMessage } from './conversation.js';
import type { CountTokens } from './tokenizer.js';

/** What chat APIs add around each message, and before the answer. */
const MESSAGE_TOKENS = 4;
/** A guess for an image or any other part that is not text. */
const MEDIA_TOKENS = 1000;
/** Less than this of a text is not worth showing. */
const LEAST_CUT_TOKENS = 40;
/** A text with more characters than this for each token that is left is taken not to fit, without counting it. */
const MOST_CHARACTERS_PER_TOKEN = 16;

interface Fitted {
  readonly text: string;
  readonly messages: readonly Frozen<ChatMessage>[];
  /** Of the text or of the messages, whichever is more. */
  readonly tokens: number;
  /** For each block that is there, what is shown of it. */
  readonly kept: ReadonlyMap<Block, Block>;
}

function chatTokens(messages: readonly Frozen<ChatMessage>[], count: CountTokens): number {
  let tokens = 0;
  for (const { role: _, content, ...rest } of messages) {
    const parts = typeof content === 'string' ? [{ text: content }] : (content ?? []);
    for (const { text } of parts) tokens += typeof text === 'string' ? count(text) : MEDIA_TOKENS;
    tokens += MESSAGE_TOKENS + (Object.keys(rest).length > 0 ? count(JSON.stringify(rest)) : 0);
  }
  return tokens;
}

/** Tells the model that it does not see everything. */
function footer(blocks: readonly Block[], kept: ReadonlyMap<Block, Block>): string {
  const counts = new Map<Part, number>();
  for (const block of blocks) if (!kept.has(block)) counts.set(block.part, (counts.get(block.part) ?? 0) + 1);
  const list = [...counts].map(([part, count]) => `${part} ${count}`).join(', ');
  return list && `(Entries left out for space: ${list}.)`;
}

function assemble(blocks: readonly Block[], kept: ReadonlyMap<Block, Block>, count: CountTokens): Fitted {
  const shown = blocks.flatMap((block) => kept.get(block) ?? []);
  const turns = shown.filter(({ chat }) => chat);
  const join = (...texts: string[]): string => texts.filter(Boolean).join('\n\n');
  const print = (wanted: (block: Block) => boolean): string => printBlocks(shown.filter(wanted));
  const system = print(({ part }) => part === 'instructions');
  const data = print(({ part, chat }) => part !== 'instructions' && part !== 'messages' && !chat);
  const mail = print(({ part }) => part === 'messages');
  const leftOut = footer(blocks, kept);
  const text = join(
    system,
    print(({ part, chat }) => part !== 'instructions' && !chat),
    leftOut,
    printBlocks(turns),
  );

  // A model answers what follows its last answer, so unread messages go there, ahead of the tool calls that serve them.
  const tail = turns.flatMap(({ chat = [] }) => chat);
  const answered = tail.findLastIndex((message) => message.role === 'assistant' && !message.tool_calls) + 1;
  // What others wrote never gets the authority of a system message.
  const asUser = (content: string): ChatMessage[] => (content ? [{ role: 'user', content }] : []);
  const messages: Frozen<ChatMessage>[] = [
    ...(system ? [{ role: 'system' as const, content: system }] : []),
    ...asUser(join(data, answered ? '' : mail, leftOut)),
    ...tail.slice(0, answered),
    ...asUser(answered ? mail : ''),
    ...tail.slice(answered),
  ];
  return { text, messages, kept, tokens: Math.max(count(text), chatTokens(messages, count) + MESSAGE_TOKENS) };
}

const longestText = ({ quotations = [] }: Block): number =>
  quotations.reduce((longest, { text }) => Math.max(longest, text.length), 0);

/** Chooses blocks by the sum of their own sizes, which is close to the size of them all together. */
class Packer {
  /** From the most important. */
  readonly kept = new Map<Block, Block>();
  readonly costs = new Map<Block, number>();
  readonly #count: CountTokens;
  /** The headings and labels that are paid for. */
  readonly #paid = new Set<string>();
  #left: number;

  constructor(room: number, count: CountTokens) {
    this.#left = room;
    this.#count = count;
  }

  /**
   * Keeps the block if it takes up to `wholeShare` of what is left, or else its beginning in up to `share`. One that
   * cannot be cut so short is kept whole if it fits at all. Gives whether it kept any.
   */
  offer(block: Block, share: number, wholeShare = 1): boolean {
    const room = this.#left + (this.costs.get(block) ?? 0);
    const whole = { shown: block, cost: this.#cost(block, room) };
    const { shown, cost } = whole.cost <= room * wholeShare ? whole : (this.#cut(block, room * share) ?? whole);
    if (cost > room) return false;
    this.#left = room - cost;
    this.kept.set(block, shown);
    this.costs.set(block, cost);
    this.#paid.add(block.part);
    for (const { label } of block.quotations ?? []) this.#paid.add(label);
    return true;
  }

  /** Offers the blocks that were cut again. */
  grow(share: number): void {
    for (const [block, shown] of this.kept) if (shown !== block) this.offer(block, share);
  }

  #cut(block: Block, target: number): { shown: Block; cost: number } | undefined {
    if (target < LEAST_CUT_TOKENS) return undefined;
    for (
      let length = Math.min(longestText(block) - CUT_MARK.length - 1, Math.floor(target * 6));
      length >= LEAST_CUT_TOKENS;
    ) {
      const shown = cutBlock(block, length);
      const cost = this.#cost(shown, Infinity);
      if (cost <= target) return { shown, cost };
      length = Math.floor((length * 0.95 * target) / cost);
    }
    return undefined;
  }

  #cost(block: Block, room: number): number {
    if (longestText(block) > room * MOST_CHARACTERS_PER_TOKEN) return Infinity;
    const lines = (block.quotations ?? []).flatMap(({ label, text }) =>
      this.#paid.has(label) && !block.chat && !text.includes('\n') ? markLines(text) : [`[${label}]`, markLines(text)],
    );
    const heading = this.#paid.has(block.part) ? [] : `\n## ${HEADINGS[block.part]}`;
    const printed = this.#count(`${[heading, block.plain ?? [], lines].flat().join('\n')}\n`);
    return block.chat ? Math.max(printed, chatTokens(block.chat, this.#count)) : printed;
  }
}

/** `blocks` go from the most important. */
function pack(blocks: readonly Block[], room: number, count: CountTokens): Packer {
  const packer = new Packer(room, count);
  let gap = false;
  const offer = (block: Block, wholeShare: number): void => {
    // The conversation's tail has no holes: once a turn is left out, so are all before it.
    if (block.chat && gap) return;
    if (!packer.offer(block, 0.5, wholeShare) && block.chat && block.rank !== 'request') gap = true;
  };
  const isUrgent = ({ rank }: Block): boolean => RANKS.indexOf(rank) <= RANKS.indexOf('messages');
  // What the member must act on comes in together: a long draft is made whole only once its feedback has a place.
  for (const block of blocks) if (isUrgent(block)) offer(block, 0.5);
  packer.grow(0);
  // A draft that is still cut takes all that is left, since what follows matters less than its end.
  const isFocusCut = [...packer.kept].some(([block, shown]) => block.rank === 'focus' && shown !== block);
  if (!isFocusCut) for (const block of blocks) if (!isUrgent(block)) offer(block, 1);
  // A long text got only half of the room, so that it could not crowd out all the rest. Now it gets what is over.
  packer.grow(1);
  return packer;
}

/** Prints as many of the blocks as fit, the most important first. Both forms of the result are within `maxTokens`. */
export function fit(blocks: readonly Block[], maxTokens: number, countAnew: CountTokens): Fitted {
  const counted = new Map<string, number>();
  const count: CountTokens = (text) => setIfUndefined(counted, text, () => countAnew(text));
  const required = new Map(blocks.filter(({ rank }) => rank === 'required').map((block) => [block, block]));
  const optional = blocks
    .filter((block) => !required.has(block))
    .sort((a, b) => RANKS.indexOf(a.rank) - RANKS.indexOf(b.rank) || (a.age ?? 0) - (b.age ?? 0));

  // The footer takes room only if something is left out, so a first try goes without it.
  const bare = assemble([...required.keys()], required, count).tokens + 2 * MESSAGE_TOKENS;
  let packer = pack(optional, maxTokens - bare, count);
  if (packer.kept.size < optional.length)
    packer = pack(optional, maxTokens - bare - count(`\n\n${footer(blocks, required)}`), count);

  const kept = new Map([...required, ...packer.kept]);
  const droppable = [...packer.kept.keys()];
  for (;;) {
    const fitted = assemble(blocks, kept, count);
    let excess = fitted.tokens - maxTokens;
    if (excess <= 0) return fitted;
    if (droppable.length === 0) {
      throw new CoslateError(
        'invalid_input',
        `maxTokens is ${maxTokens}, but the instructions alone take ${fitted.tokens}. Raise it, or shorten them.`,
        { details: { needed: fitted.tokens } },
      );
    }
    for (let block = droppable.at(-1); block && excess > 0; block = droppable.at(-1)) {
      const cost = packer.costs.get(block) ?? 0;
      const length = longestText(kept.get(block) ?? block);
      // A long text loses its end rather than its place.
      const shorter = Math.floor((length * (cost - excess - LEAST_CUT_TOKENS / 2)) / cost);
      if (cost - excess >= 2 * LEAST_CUT_TOKENS && shorter >= LEAST_CUT_TOKENS) {
        kept.set(block, cutBlock(block, shorter));
        packer.costs.set(block, cost - excess - LEAST_CUT_TOKENS / 2);
        break;
      }
      kept.delete(block);
      droppable.pop();
      excess -= Math.max(cost, 1);
    }
  }
}
