import { LEDGER, SHARED } from '../../../shared/base/names.js';
import { rootName } from '../../../shared/base/roots.js';
import { FIELD_MAPS, sectionAt } from '../../../shared/features/article/layout.js';
import { SECTION, sectionMachine } from '../../../shared/features/article/machines.js';
import { transitionsOf } from '../../../shared/features/machines/machine.js';
import type { FeedEventType } from '../../../shared/protocol/operations/feed.js';
import { asServer } from '../../dispatch/context.js';
import { annotationEvents, type FeedHooks, type Happening, type RootEdit } from '../../feed/events.js';

const MOVES = rootName('list', transitionsOf(SECTION));
const OF_SECTION = /^\w+:article\/([^/]+)\/\w+$/;
const FIELD_ROOTS = FIELD_MAPS.map((name) => rootName('map', name));

const REVIEWS: Readonly<Record<string, FeedEventType>> = {
  submit: 'review.requested',
  approve: 'review.approved',
  request_changes: 'review.changes_requested',
};

const about = (key: string, type: FeedEventType = 'content.changed'): Happening => ({
  type,
  subject: { section: sectionAt(key).id },
  partition: SHARED,
});

function moved(edit: RootEdit): Happening[] {
  if (!edit.added) return [];
  const key = edit.root.slice(MOVES.length);
  const { last } = sectionMachine(asServer(edit.workspace).ledger, sectionAt(key)).position;
  return [about(key, REVIEWS[last?.event ?? ''])];
}

export const articleEvents: FeedHooks = {
  eventsOf(edit) {
    const { root, source, workspace } = edit;
    if (source.name === LEDGER) return root.startsWith(MOVES) ? moved(edit) : undefined;
    const owned =
      root.includes(':article/') && source.name === SHARED && workspace.environment.roots.find(SHARED, root);
    if (!owned) return undefined;
    if (FIELD_ROOTS.includes(root)) return Array.from(edit.keys(), (key) => about(key));
    const key = OF_SECTION.exec(root)?.[1];
    // The topic and the preamble are told of as the handles that they are.
    if (key === undefined) return undefined;
    return owned.annotations
      ? annotationEvents(owned.annotations.kind, edit, { section: sectionAt(key).id })
      : [about(key)];
  },
};
