import * as Y from 'yjs';
import { CoslateError, quote } from '../shared/base/errors.js';
import { canonicalJson } from '../shared/base/json.js';
import type { RichText } from '../shared/rich/fragments.js';
import { childrenOf, isText, nodeSpan, spansOf } from '../shared/rich/nodes.js';
import { placeOf, shownBeside } from '../shared/rich/places.js';
import { richIn, SCHEMAS } from '../shared/state/content.js';
import type { Handles } from '../shared/state/handles.js';
import type { Range } from '../shared/yjs/character-ids.js';
import { enclosingItem, parentOf, type Type } from '../shared/yjs/types.js';

// What an application needs to join its own editor to a fragment's Markdown.

/** A range in an editor. Its binding turns each end into a position with `relativePositionToAbsolutePosition`. */
export interface EditorRange {
  /** Where it begins. */
  readonly from: Y.RelativePosition;
  /** Where it ends. */
  readonly to: Y.RelativePosition;
}

/** The part of a ProseMirror schema that says which nodes and marks there are. Tiptap's `editor.schema` is one. */
export interface EditorSchema {
  /** The types of node, by name. */
  readonly nodes: Readonly<Record<string, { readonly isInline: boolean }>>;
  /** The types of mark, by name. */
  readonly marks: Readonly<Record<string, unknown>>;
}

/**
 * Says which nodes and marks the editor of a fragment has. Agents may then write exactly those, even while the fragment
 * is empty. It writes only if the schema has changed, so call it whenever a member who may write opens the editor.
 * @example declareSchema(me.shared, 'default', editor.schema);
 */
export function declareSchema(partition: Handles, name: string, schema: EditorSchema): void {
  const [nodes, marks] = [Object.keys(schema?.nodes ?? {}).sort(), Object.keys(schema?.marks ?? {}).sort()];
  if (!nodes.includes('paragraph'))
    throw new CoslateError(
      'invalid_input',
      'That schema has no node "paragraph". Give a ProseMirror schema, such as editor.schema.',
    );
  const declared = { nodes, marks, inline: nodes.filter((node) => schema.nodes[node]?.isInline) };
  const schemas = partition.map(SCHEMAS);
  if (canonicalJson(schemas.get(name) ?? null) !== canonicalJson(declared)) schemas.set(name, declared);
}

function richOf({ doc }: Handles, name: string): RichText {
  const rich = richIn(doc, name);
  if (rich) return rich;
  throw new CoslateError(
    'not_found',
    `${quote(String(name))} is no rich text. Give the name of the editor's Y.XmlFragment.`,
  );
}

/**
 * Where a range of a fragment's Markdown is in the editor, to highlight a comment's or a suggestion's `passage`. For an
 * insertion, give its `index` as both ends. It is `undefined` while the fragment has no text.
 * @example const range = thread.passage && toEditorRange(me.shared, 'default', thread.passage);
 */
export function toEditorRange(
  partition: Handles,
  name: string,
  passage: { readonly from: number; readonly to: number },
): EditorRange | undefined {
  const rich = richOf(partition, name);
  const [first, last] = [shownBeside(rich, passage.from, 'after'), shownBeside(rich, passage.to, 'before')];
  const position = (shown: typeof first, assoc: number): Y.RelativePosition | undefined =>
    shown && Y.createRelativePositionFromJSON({ item: { client: shown.client, clock: shown.clock }, assoc });
  const [start, end] = [position(first, 0), position(last, -1)];
  const point = first?.from === passage.from && last?.to !== passage.from ? start : (end ?? start);
  const [from, to] = first && first.from < passage.to ? [start, end] : [point, point];
  return from && to && { from, to };
}

/** Where the first character or node from a position on is shown, or with `back`, the last before it. */
function shownAt(rich: RichText, start: Type, index: number, back: boolean): Range | undefined {
  const inside = (node: Type, at = back ? Infinity : 0): Range | undefined => {
    if (isText(node)) {
      const spans = spansOf(node).filter((span) => (back ? span.index < at : span.index + span.text.length > at));
      const span = spans.at(back ? -1 : 0);
      const offset = span ? Math.max(0, Math.min(span.text.length - 1, at - span.index - Number(back))) : 0;
      return span && placeOf(rich, { client: span.client, clock: span.clock + offset });
    }
    const children = back ? childrenOf(node).slice(0, at).reverse() : childrenOf(node).slice(at);
    for (const child of children) {
      const place = placeOf(rich, nodeSpan(child)) ?? inside(child);
      if (place) return place;
    }
    return undefined;
  };
  for (let [node, at] = [start, index]; ; ) {
    const [place, item] = [inside(node, at), enclosingItem(node)];
    if (place || !item) return place;
    [node, at] = [parentOf(item), childrenOf(parentOf(item)).indexOf(node) + Number(!back)];
  }
}

/**
 * The range of a fragment's Markdown that a selection in the editor covers, to comment or suggest on it. Make its ends
 * with the binding's `absolutePositionToRelativePosition`. It is `undefined` if the selection holds no text.
 * @example const passage = fromEditorRange(me.shared, 'default', { from, to });
 */
export function fromEditorRange(
  partition: Handles,
  name: string,
  { from, to }: EditorRange,
): { readonly from: number; readonly to: number; readonly plain: true } | undefined {
  const rich = richOf(partition, name);
  const [first, last] = [from, to].map((end, nth) => {
    const found = Y.createAbsolutePositionFromRelativePosition(end, partition.doc);
    return found ? shownAt(rich, found.type, found.index, nth === 1) : undefined;
  });
  return first && last && first.from < last.to ? { from: first.from, to: last.to, plain: true } : undefined;
}
