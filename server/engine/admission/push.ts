import type { CoslateError } from '../../../shared/base/errors.js';
import type { Member } from '../../../shared/base/names.js';

/** A connection, as admission sees it. */
export interface Sender {
  /** Undefined while its writes are to be ignored. */
  readonly writer: Member | undefined;
  /** The client id that it has borrowed. */
  readonly client: number | undefined;
  /** Its session, if it can carry its writes over a compaction. */
  readonly rebasingSession?: string | undefined;
  /** Called for its last push that was taken, before the commit closes. */
  accepted(push: Push): void;
  /** Called after the commit closes. None of its later pushes in the same run were taken. */
  refused(push: Push, error: CoslateError): void;
}

/** Merging writes that land together or not at all. */
export interface Push {
  readonly sender: Sender;
  readonly seq: number;
  readonly parts: readonly { readonly partition: string; readonly generation?: number; readonly bytes: Uint8Array }[];
  /** If given, a push that depends on something missing is dropped and this is called, instead of refusing it. */
  readonly onGap?: (() => void) | undefined;
  /** The pushes that it was joined from. Unless it can be taken whole, each of them gets its own answer. */
  readonly pieces?: readonly Push[];
}
