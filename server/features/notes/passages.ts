import { rootName } from '../../../shared/base/roots.js';
import { defaultNoteId, NOTES, notesAt, readNote } from '../../../shared/features/notes/notes.js';
import { keyInSlot } from '../../../shared/state/register.js';
import { entryItems } from '../../../shared/yjs/types.js';
import type { PassageSource } from '../../search/sources.js';

const ROOT = rootName('map', NOTES);
const PREFIX = 'note:';

const itemsIn = (slot: string): string[] => notesAt(keyInSlot(slot)).map((id) => PREFIX + id);

/** Each note is an item, named `note:<id>`. */
export const notePassages: PassageSource = {
  itemsTouched: (_, root, slots) => (root === ROOT ? [...slots].filter((slot) => slot !== null).flatMap(itemsIn) : []),

  *itemsSince(doc, clocks) {
    for (const [slot, { deleted, lastId }] of doc.share.has(ROOT) ? entryItems(doc.get(ROOT)) : []) {
      // A state vector says nothing about deletions.
      if (deleted || lastId.clock >= (clocks.get(lastId.client) ?? 0)) yield* itemsIn(slot);
    }
  },

  read(context, partition, item) {
    const note = item.startsWith(PREFIX) && readNote(context.source(partition), item.slice(PREFIX.length));
    return note ? [{ kind: 'note', ...note }] : [];
  },

  itemOf: (_, { kind, id }) => (kind === 'note' ? PREFIX + id : undefined),

  // With both an id and a source of its writer's choosing, a note stands for a record elsewhere, as a store's item does.
  ifRepeated({ kind, id, text, source }) {
    if (kind !== 'note') return undefined;
    return source === undefined || id === defaultNoteId(text, source) ? 'drop' : 'keep';
  },

  expectsSearch: (doc) => doc.share.has(ROOT) && entryItems(doc.get(ROOT)).size > 0,
};
