import type * as Y from 'yjs';
import type { Json } from '../base/json.js';
import type { Schema } from '../base/schema.js';
import { richIn } from '../state/content.js';
import type { Problem, Source, Write } from '../state/source.js';
import { textRoot } from '../yjs/roots.js';
import { type Anchors, TextAnchors } from './anchors.js';
import { RichAnchors } from './rich-anchors.js';

/** The kinds of annotation that a text has. Each has a row in `ANNOTATION_KINDS`. */
export type AnnotationKindName = 'comments' | 'resolved' | 'suggestions' | 'versions' | 'approvals';

/** A text and where its annotations are stored. The feature that owns the text chooses the names. */
export interface AnnotatedText {
  /** The partition of the text, with its comments and suggestions. */
  readonly source: Source;
  /** The partition of its versions and approvals. Whoever can read that must be able to read the text. */
  readonly records: Source;
  /** The names of the handles. */
  readonly names: Readonly<Record<AnnotationKindName | 'text', string>>;
  /** What error messages call the text, such as "the draft". */
  readonly label: string;
  /** Any Yjs client may write a partition, so a read skips what does not fit, and notes it here. */
  readonly problems?: Problem[] | undefined;
}

/** What one kind of annotation stores, and how that is kept true when the past is brought back or erased. */
export interface AnnotationKind<T extends Json | object> {
  /** Of one item or entry. It only checks. */
  readonly schema: Schema<T>;
  /**
   * Gives the annotation as it must be stored in `to`, which has the same text as `from` but may have other characters.
   * One that is right as it is comes back unchanged. A kind that names no passage leaves this out.
   */
  reanchor?(stored: T, from: Anchors, to: Anchors): T;
  /** Gives the annotation without anything that it copied from the text and that the text no longer has. */
  redact?(stored: T, present: Anchors): T;
}

/** The text, for an operation's input. */
export const addressOfText = ({ source, names }: AnnotatedText) => ({ partition: source.name, name: names.text });

/** The member of the replica that holds a partition. */
export const writerOf = (source: Source): string => source.authorOf(source.doc.clientID);

/** A commenter's writes of one kind that the server has yet to make, oldest first. */
export const queuedFor = ({ source, names }: AnnotatedText, kind: AnnotationKindName): readonly Write[] =>
  source.queue?.waiting().filter(({ name }) => name === names[kind]) ?? [];

export function anchorsIn(doc: Y.Doc, name: string): Anchors {
  const rich = richIn(doc, name);
  return rich ? new RichAnchors(rich) : new TextAnchors(textRoot(doc, name));
}

export const anchorsOf = ({ source, names }: AnnotatedText): Anchors => anchorsIn(source.doc, names.text);
