import { setIfUndefined } from 'lib0/map';
import { CoslateError } from '../../base/errors.js';
import type { Frozen } from '../../base/json.js';
import type { Work } from '../../base/slices.js';
import { type Block, cutBlock, HEADINGS, type Part, printBlocks, RANKS } from './block.js';
import type { ChatMessage } from './chat.js';
import { chatTokens, longestIn, MESSAGE_TOKENS, sealedText } from './message-size.js';
import { alternating } from './order.js';
import { CUT_MARK, markLines } from './quotation.js';
import { sideOf } from './shapes.js';
import type { CountTokens } from './tokenizer.js';

/** Less than this of a text is not worth showing. */
const LEAST_CUT_TOKENS = 40;
/** A text with more characters than this for each token that is left is taken not to fit, without counting it. */
const MOST_CHARACTERS_PER_TOKEN = 16;
/** Once this many entries of a long series have not fitted, the rest are not counted. */
const MOST_MISSES = 16;

export interface Fitted {
  readonly text: string;
  readonly messages: readonly Frozen<ChatMessage>[];
  /** Of the text or of the messages, whichever is more. */
  readonly tokens: number;
  /** By how much signed reasoning takes the messages over the budget, if it does. */
  readonly overBudget?: number;
  /** For each block that is there, what is shown of it. */
  readonly kept: ReadonlyMap<Block, Block>;
}

/** Tells the model that it does not see everything. */
function footer(blocks: readonly Block[], kept: ReadonlyMap<Block, Block>): string {
  const counts = new Map<Part, number>();
  for (const block of blocks)
    if (!kept.has(block)) counts.set(block.part, (counts.get(block.part) ?? 0) + (block.count ?? 1));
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
  const dataAndMail = print(({ part, chat }) => part !== 'instructions' && !chat);
  const text = join(system, dataAndMail, leftOut, printBlocks(turns));

  // A model answers what follows its last answer, so unread messages go there, ahead of the tool calls that serve them.
  const sideAt = (turn: Block | undefined, at: number): string | undefined => turn?.chat?.map(sideOf).at(at);
  const answered = turns.findLastIndex((turn) => sideAt(turn, -1) === 'assistant') + 1;
  // If nothing else follows that answer, the model is asked again because of the state.
  const isStateNews = answered > 0 && !mail && sideAt(turns[answered], 0) !== 'user';
  const [opening, news] = isStateNews
    ? ['', join(data, leftOut)]
    : [join(data, answered ? '' : mail, leftOut), answered ? mail : ''];
  // What others wrote never gets the authority of a system message.
  const asUser = (content: string): ChatMessage[] => (content ? [{ role: 'user', content }] : []);
  const chatOf = (some: readonly Block[]): Frozen<ChatMessage>[] => some.flatMap(({ chat = [] }) => chat);
  const messages: Frozen<ChatMessage>[] = [
    ...(system ? [{ role: 'system' as const, content: system }] : []),
    ...alternating([
      ...asUser(opening),
      ...chatOf(turns.slice(0, answered)),
      ...asUser(news),
      ...chatOf(turns.slice(answered)),
    ]),
  ];
  const sealed = turns.reduce((sum, { sealed }) => sum + (sealed ? count(sealed) : 0), 0);
  const tokens = Math.max(count(text), chatTokens(messages, count) + sealed + MESSAGE_TOKENS);
  return { text, messages, kept, tokens };
}

const longestText = ({ quotations = [], chat = [] }: Block): number =>
  quotations.reduce((longest, { text }) => Math.max(longest, text.length), longestIn(chat));

/** Chooses blocks by the sum of their own sizes, which is close to the size of them all together. */
class Packer {
  /** From the most important. */
  readonly kept = new Map<Block, Block>();
  readonly costs = new Map<Block, number>();
  readonly #count: CountTokens;
  /** The headings and labels that are paid for. */
  readonly #paid = new Set<string>();
  #left: number;

  constructor(space: number, count: CountTokens) {
    this.#left = space;
    this.#count = count;
  }

  /**
   * Keeps the block if it takes up to `wholeShare` of what is left, or else its beginning in up to `share`. One that
   * cannot be cut so short is kept whole if it fits at all. Gives whether it kept any.
   */
  offer(block: Block, share: number, wholeShare = 1): boolean {
    const space = this.#left + (this.costs.get(block) ?? 0);
    const whole = { shown: block, cost: this.#cost(block, space) };
    const { shown, cost } = whole.cost <= space * wholeShare ? whole : (this.#cut(block, space * share) ?? whole);
    if (cost > space) return false;
    this.#left = space - cost;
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
    let length = Math.min(longestText(block) - CUT_MARK.length - 1, Math.floor(target * 6));
    while (length >= LEAST_CUT_TOKENS) {
      const shown = cutBlock(block, length);
      const cost = this.#cost(shown, Infinity);
      if (cost <= target) return { shown, cost };
      length = Math.floor((length * 0.95 * target) / cost);
    }
    return undefined;
  }

  #cost(block: Block, space: number): number {
    if (longestText(block) > space * MOST_CHARACTERS_PER_TOKEN) return Infinity;
    const lines = (block.quotations ?? []).flatMap(({ label, text }) =>
      this.#paid.has(label) && !block.chat && !text.includes('\n') ? markLines(text) : [`[${label}]`, markLines(text)],
    );
    const heading = this.#paid.has(block.part) ? [] : `\n## ${HEADINGS[block.part]}`;
    const printed = this.#count(`${[heading, block.plain ?? [], lines].flat().join('\n')}\n`);
    if (!block.chat) return printed;
    return Math.max(printed, chatTokens(block.chat, this.#count) + (block.sealed ? this.#count(block.sealed) : 0));
  }
}

/** `blocks` go from the most important. */
function pack(blocks: readonly Block[], space: number, count: CountTokens): Packer {
  const packer = new Packer(space, count);
  let gap = false;
  const misses = new Map<string | undefined, number>();
  const offer = (block: Block, wholeShare: number): void => {
    // The conversation's tail has no holes: once a turn is left out, so are all before it.
    if (block.chat && gap) return;
    const missed = misses.get(block.series) ?? 0;
    if (missed >= MOST_MISSES || packer.offer(block, 0.5, wholeShare)) return;
    // What cannot be cut, such as an image, may take more than half, and the model must see what it is to answer.
    if ((block.rank === 'lastTurn' || block.rank === 'request') && packer.offer(block, 1)) return;
    if (block.series) misses.set(block.series, missed + 1);
    if (block.chat && block.rank !== 'request') gap = true;
  };
  const isUrgent = ({ rank }: Block): boolean => RANKS.indexOf(rank) <= RANKS.indexOf('messages');
  // What the member must act on comes in together: a long draft is made whole only once its feedback has a place.
  for (const block of blocks) if (isUrgent(block)) offer(block, 0.5);
  packer.grow(0);
  // A draft that is still cut takes all that is left, since what follows matters less than its end.
  const isFocusCut = [...packer.kept].some(([block, shown]) => block.rank === 'focus' && shown !== block);
  if (!isFocusCut) for (const block of blocks) if (!isUrgent(block)) offer(block, 1);
  // A long text got only half of the space, so that it could not crowd out all the rest. Now it gets what is over.
  packer.grow(1);
  return packer;
}

/** Prints as many of the blocks as fit, the most important first. Both forms of the result are within `maxTokens`. */
export type Fit = (blocks: readonly Block[], maxTokens: number) => Work<Fitted>;

/** Fits on this thread. It counts each text once, however often it is called. */
export function fitterFor(count: CountTokens): Fit {
  const counted = new Map<string, number>();
  return function* (blocks, maxTokens) {
    yield;
    return fit(blocks, maxTokens, (text) => setIfUndefined(counted, text, () => count(text)));
  };
}

/** A block less what lies too far into its texts to be shown. It fits, and is cut, exactly as the whole one. */
export function withinBudget(block: Block, maxTokens: number): Block {
  const length = maxTokens * MOST_CHARACTERS_PER_TOKEN + 2 * CUT_MARK.length;
  if (longestText(block) <= length) return block;
  return { ...block, quotations: block.quotations?.map(({ label, text }) => ({ label, text: text.slice(0, length) })) };
}

/** Reasoning that a provider has signed cannot be cut, and its turn is worth more than the budget. So the caller is told. */
function withOverBudget(fitted: Fitted, maxTokens: number, count: CountTokens): Fitted {
  const sealed = [...fitted.kept.values()].map(({ chat = [] }) => chat.map(sealedText).join('')).filter(Boolean);
  if (sealed.length === 0) return fitted;
  const tokens = sealed.reduce((sum, text) => sum + count(text), chatTokens(fitted.messages, count) + MESSAGE_TOKENS);
  return tokens > maxTokens ? { ...fitted, overBudget: tokens - maxTokens } : fitted;
}

function fit(blocks: readonly Block[], maxTokens: number, count: CountTokens): Fitted {
  const required = new Map(blocks.filter(({ rank }) => rank === 'required').map((block) => [block, block]));
  const optional = blocks
    .filter((block) => !required.has(block) && !block.count)
    .sort((a, b) => RANKS.indexOf(a.rank) - RANKS.indexOf(b.rank) || (a.age ?? 0) - (b.age ?? 0));

  // The footer takes space only if something is left out, so a first try goes without it.
  const bare = assemble([...required.keys()], required, count).tokens + 2 * MESSAGE_TOKENS;
  const hopeful =
    required.size + optional.length === blocks.length ? pack(optional, maxTokens - bare, count) : undefined;
  const packer =
    hopeful?.kept.size === optional.length
      ? hopeful
      : pack(optional, maxTokens - bare - count(`\n\n${footer(blocks, required)}`), count);

  const kept = new Map([...required, ...packer.kept]);
  const droppable = [...packer.kept.keys()];
  for (;;) {
    const fitted = assemble(blocks, kept, count);
    let excess = fitted.tokens - maxTokens;
    if (excess <= 0) return withOverBudget(fitted, maxTokens, count);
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
