import * as Y from 'yjs';
import { textRoot } from '../../shared/state/characters.js';
import type { Json } from '../../shared/state/json.js';
import { type Anchor, commentSchema, locate } from '../../shared/workflow/article/feedback.js';
import { contentName } from '../../shared/workflow/article/layout.js';

/** No character has this id, so an anchor to it stays a passage that was deleted. */
const NOWHERE = { client: 0, clock: Number.MAX_SAFE_INTEGER };

/** If a list's item is a comment on a passage, its anchor and the name of the draft. */
export function anchorIn(list: string, item: Json): { draft: string; anchor: Anchor } | undefined {
  const key = list.split('/')[1] ?? '';
  const anchor = list === contentName(key, 'comments') ? commentSchema.safeParse(item).data?.anchor : undefined;
  return anchor && { draft: contentName(key, 'draft'), anchor };
}

export const withAnchor = (comment: Json, anchor: Anchor): Json => Object.assign({}, comment, { anchor });

/**
 * Text that comes back is made of new characters, so a comment on it needs a new anchor. `doc` must already hold the
 * same draft as `model`. Any other item is given back as it is.
 */
export function followDraft(list: string, item: Json, model: Y.Doc, doc: Y.Doc): Json {
  const found = anchorIn(list, item);
  if (!found) return item;
  const { anchor } = found;
  const draft = textRoot(doc, found.draft);
  const wanted = locate(textRoot(model, found.draft), anchor);
  const present = locate(draft, anchor);
  const known = ({ client, clock }: Anchor['first']): boolean => clock < Y.getState(doc.store, client);
  if (wanted?.from === present?.from && wanted?.to === present?.to && known(anchor.first) && known(anchor.last))
    return item;
  const idAt = (index: number | undefined): Anchor['first'] => ({
    ...((index !== undefined && Y.createRelativePositionFromTypeIndex(draft, index).item) || NOWHERE),
  });
  return withAnchor(item, { ...anchor, first: idAt(wanted?.from), last: idAt(wanted && wanted.to - 1) });
}
