import { LEDGER, SHARED } from '../../../shared/base/names.js';
import { rootName } from '../../../shared/base/roots.js';
import { asText } from '../../../shared/features/prompt/quotation.js';
import { Board } from '../../../shared/features/tasks/board.js';
import { PROGRESS, SPECS } from '../../../shared/features/tasks/records.js';
import { BoardView, inlineOf } from '../../../shared/features/tasks/view.js';
import { keyInSlot } from '../../../shared/state/register.js';
import { entryItems } from '../../../shared/yjs/types.js';
import type { PassageSource } from '../../search/sources.js';

/** A comment changes its task's progress too. */
const ROOTS = [SPECS, PROGRESS].map((name) => rootName('map', name));
const PREFIX = 'task:';

const itemIn = (slot: string): string => PREFIX + keyInSlot(slot);

/** Each task on the board is an item, named `task:<id>`. Its text has a paragraph for each field that holds words. */
export const taskPassages: PassageSource = {
  ownShard: 'task',
  isIn: (partition) => partition === LEDGER,

  itemsTouched: (_, root, slots) =>
    ROOTS.includes(root) ? [...slots].filter((slot) => slot !== null).map(itemIn) : [],

  // It gives no items. It builds the board's index in slices, which `read` would do at once.
  *takeTouched(ledger) {
    yield* Board.loading(ledger);
    return [];
  },

  *itemsSince(doc, clocks) {
    for (const root of ROOTS.filter((root) => doc.share.has(root))) {
      // A state vector says nothing about deletions.
      for (const [slot, { deleted, lastId }] of entryItems(doc.get(root)))
        if (deleted || lastId.clock >= (clocks.get(lastId.client) ?? 0)) yield itemIn(slot);
    }
  },

  read(context, _partition, item) {
    const view = new BoardView(context.source(LEDGER), context.source(SHARED));
    const row = view.board.get(item.slice(PREFIX.length));
    if (!row) return [];
    const { id, spec, progress } = row;
    const [input, result] = [spec.input, progress.result].map((content) => asText(inlineOf(content) ?? ''));
    const parts = [
      ...[`${id}: ${spec.title}`, spec.description, input].map((text) => ({ author: spec.by, text })),
      { author: progress.worker ?? '', text: result },
      { author: progress.moves.at(-1)?.by ?? '', text: progress.stage === 'failed' ? progress.reason : undefined },
      ...view.comments(row),
    ];
    let text = '';
    const runs = parts.flatMap((part) => {
      if (!part.text) return [];
      text += (text && '\n\n') + part.text;
      return { end: text.length, author: part.author };
    });
    return [{ kind: 'task', id, text, author: spec.by, runs, tags: spec.labels ?? [], assembled: true }];
  },

  itemOf: (_, { kind, id }) => (kind === 'task' ? PREFIX + id : undefined),
};
