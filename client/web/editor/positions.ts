import * as Y from 'yjs';

export type Anchors = readonly [Y.RelativePosition, Y.RelativePosition];

/** Where a position stands in this text. Another member may send anything as one. */
export function indexOf(root: Y.Text, position: unknown): number | undefined {
  try {
    const relative = Y.createRelativePositionFromJSON(position);
    // Resolving a position in an unknown root would create that root.
    if (!root.doc || (!relative.item && !root.doc.share.has(relative.tname ?? ''))) return undefined;
    const found = Y.createAbsolutePositionFromRelativePosition(relative, root.doc);
    return found?.type === root && Number.isInteger(found.index)
      ? Math.max(0, Math.min(found.index, root.length))
      : undefined;
  } catch {
    return undefined;
  }
}

export const anchorsOf = (root: Y.Text, from: number, to: number): Anchors => [
  Y.createRelativePositionFromTypeIndex(root, from),
  Y.createRelativePositionFromTypeIndex(root, to, -1),
];

export function rangeOf(root: Y.Text, anchors: Anchors): { from: number; to: number } | undefined {
  const [from, to] = anchors.map((anchor) => indexOf(root, anchor));
  return from !== undefined && to !== undefined && from < to ? { from, to } : undefined;
}
