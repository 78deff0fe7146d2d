import type { Json } from '../../base/json.js';
import type { Work } from '../../base/slices.js';
import type { HistoryEntry } from '../../protocol/operations/history.js';
import type { SearchHit } from '../../protocol/operations/search.js';
import type { MemberView } from '../../state/member-view.js';
import type { Block, BlockId, Part } from './block.js';
import type { Omission, PromptOptions } from './prompt.js';
import type { Series } from './series.js';

declare module '../../protocol/feature.js' {
  interface Feature {
    readonly prompt?: PromptHooks;
  }
}

/**
 * How a feature shows itself to a model. Features are asked from the last of the list to the first, so one that builds
 * on another goes ahead of it.
 */
export interface PromptHooks {
  /** Called once for each prompt. */
  contribute?(request: PromptRequest): Contribution | Work<Contribution>;
  /** For `context.changes`: how to tell the changes to one path, given the first and last. Nothing for others' paths. */
  describeChange?(first: HistoryEntry, last: HistoryEntry, show: (value: Json) => string): ChangeWording | undefined;
  /** For `context.changes`: a shorter way to show a value of the handle with this name. */
  showValue?(value: Json, name: string, show: (value: Json) => string): string | undefined;
  /** For `context.changes`: what has reached the member after one revision and up to another, besides changed state. */
  arrivals?(view: MemberView, since: number, until: number): Work<Block[]>;
}

export interface PromptRequest {
  readonly view: MemberView;
  readonly options: PromptOptions;
  /** The results for `options.query`. Undefined if the server could not be asked. */
  readonly recalled: readonly SearchHit[] | undefined;
  /** Entries of other parts are dropped, so a feature need not read them. */
  wants(part: Part): boolean;
  /** The block of a feature that was asked before, if any, which holds this printed quotation already. */
  holderOf(quotation: string): BlockId | undefined;
}

/** What one feature adds to one prompt. */
export interface Contribution {
  readonly entries?: readonly (Block | Series)[];
  /** Texts for the system message, which are never cut. */
  readonly instructions?: Iterable<string>;
  /** What it leaves out for another reason than space. */
  readonly omitted?: readonly Omission[];
  /** Paths that count as read whatever is shown. */
  readonly reads?: readonly string[];
  holderOf?(quotation: string): BlockId | undefined;
  /** The name under which state shows a text, or null to leave it out. With undefined, it has its own name. */
  textShownAs?(partition: string, name: string): string | null | undefined;
  /** The ids of the unread messages that the finished prompt shows. */
  unread?(isShown: (block: BlockId) => boolean): readonly string[];
}

export interface ChangeWording {
  /** The thing that it is about. Once one path `removes` that thing, the changes to its other paths are not told. */
  readonly key?: string;
  readonly removes?: boolean;
  /** What changed, to be followed by how. */
  readonly subject?: string;
  /** The whole sentence. With neither this nor a subject, the change is only bookkeeping. */
  readonly sentence?: string;
}
