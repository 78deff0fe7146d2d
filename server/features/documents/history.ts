import { isDeepStrictEqual } from 'node:util';
import { LEDGER } from '../../../shared/base/names.js';
import { addressOf } from '../../../shared/base/roots.js';
import { catalogOf, readingCatalog } from '../../../shared/features/documents/catalog.js';
import { DEPARTURES, firstPath, isBinaryId, PREFIX } from '../../../shared/features/documents/ids.js';
import { escapedPath, hasForeignMark } from '../../../shared/features/documents/path.js';
import { idOfPart } from '../../../shared/features/documents/subjects.js';
import { fragmentOf } from '../../../shared/state/content.js';
import { List } from '../../../shared/state/list.js';
import { namesOf } from '../../../shared/yjs/roots.js';
import type { HistoryHooks } from '../../history/hooks.js';

export const documentHistory: HistoryHooks = {
  // Those of `shared` are in the ledger, which a revert does not replay.
  *planRevert(context, earlier, member) {
    const ledger = context.privileged(LEDGER);
    for (const name of namesOf(ledger.doc, 'list').filter((one) => one.startsWith(`${PREFIX}approvals/`))) {
      const [list, before] = [new List(ledger, name), new List(earlier, name).entries()];
      const undone = list
        .entries()
        .map((entry) => entry.author === member && !before.some((old) => isDeepStrictEqual(old, entry)));
      list.remove((_, index) => undone[index] === true);
      yield;
    }
    return [];
  },

  *renamingIn(texts) {
    const catalog = yield* readingCatalog(texts);
    const newIds = new Map<string, string>();
    for (const id of catalog.ids()) {
      const [path, first] = [catalog.pathOf(id), firstPath(id)];
      // A marked path is made from the id, and an escaped one says no less than the id does.
      // An editor finds its fragment by its name.
      if (
        path !== undefined &&
        !fragmentOf(texts.doc, id) &&
        path !== first &&
        path !== escapedPath(first, id) &&
        !hasForeignMark(path)
      )
        newIds.set(id, catalog.nextId(path, isBinaryId(id)));
      yield;
    }
    return (root, key) => {
      const id = idOfPart(root, undefined);
      // An id ends the name of its own roots, and is a key in the maps of all documents.
      if (id !== undefined) return key ?? root.slice(0, root.length - id.length) + (newIds.get(id) ?? id);
      if (key === undefined) return root;
      return idOfPart(root, key) === undefined ? key : (newIds.get(key) ?? key);
    };
  },

  leftBehindIn(texts) {
    const catalog = catalogOf(texts);
    return (root, key) => {
      if (root === `map:${DEPARTURES}`) return true;
      const id = fragmentOf(texts.doc, root) ? root : idOfPart(root, key);
      if (id === undefined) return false;
      const facts = catalog.facts(id);
      return facts ? facts.deletion !== undefined : addressOf(root).kind !== 'text';
    };
  },
};
