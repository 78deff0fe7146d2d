import { deleteApprovals } from '../../../shared/annotations/approvals.js';
import { CoslateError } from '../../../shared/base/errors.js';
import { LEDGER, SHARED } from '../../../shared/base/names.js';
import { Article } from '../../../shared/features/article/article.js';
import { annotatedDraft, draftNamed } from '../../../shared/features/article/drafts.js';
import { articleFeature } from '../../../shared/features/article/feature.js';
import { TITLES_ROOT } from '../../../shared/features/article/layout.js';
import {
  articleMachine,
  humanApproval,
  sectionMachine,
  sectionsThatMoved,
} from '../../../shared/features/article/machines.js';
import { ADMIN_CALLER } from '../../engine/admission/access.js';
import type { ServerFeature } from '../../operations/feature.js';
import { ARTICLE_FILE } from '../../storage/snapshot/files.js';
import { mayChange } from '../machines/feature.js';
import { articleEvents } from './events.js';
import { articleHandlers, markdownOf, settleArticle } from './handlers.js';
import { articlePassages } from './passages.js';
import { approvalsAt, articleHistory, reinstateApprovals } from './rewind.js';
import { articleOf, layoutOf } from './sources.js';

export const article: ServerFeature<keyof typeof articleFeature.operations> = {
  ...articleFeature,
  ...articleEvents,
  ...articleHistory,
  handlers: articleHandlers,
  passages: articlePassages,

  // Sections come and go by merging writes, so the article's state follows in the commit that takes them.
  beforeCommit(workspace) {
    if (workspace.contents.edited().some((document) => document.name === SHARED && document.changed(TITLES_ROOT)))
      settleArticle(workspace);
  },

  *snapshotFile(shared, ledger) {
    return { path: ARTICLE_FILE, text: yield* markdownOf(new Article({ shared, ledger, member: () => ADMIN_CALLER })) };
  },

  settings: {
    topic: (context, topic) => articleOf(context).setTopic(topic),

    humanApproval({ ledger, caller }, needed) {
      if (humanApproval(ledger).get() && !needed && caller.kind !== 'human')
        throw new CoslateError('forbidden', 'Only a human or the admin key may turn human approval off.');
      humanApproval(ledger).set(needed);
    },
  },

  assertMayAdd({ ledger, caller }, member) {
    if (member.kind !== 'human' || caller.kind === 'human' || !humanApproval(ledger).get()) return;
    throw new CoslateError(
      'forbidden',
      'This workspace needs human approval, so only a human or the admin key may add a human.',
    );
  },

  textNameAt(context, { partition, section }) {
    if (section === undefined) return undefined;
    if (partition === SHARED) return articleOf(context).section(section).draft.name;
    throw new CoslateError(
      'invalid_input',
      'Give either "name", for a text, or "section", for a draft. Drafts are in the partition "shared".',
    );
  },

  annotatedText: (context, partition, name) => (partition === SHARED ? draftNamed(layoutOf(context), name) : undefined),

  // Removed sections count too, since a restore or a revert can bring them back.
  *deleteTransitions(context, keep) {
    const layout = layoutOf(context);
    const standing = approvalsAt(context, context.privileged(LEDGER));
    let deleted = articleMachine(layout.ledger).deleteMoves(keep);
    for (const section of sectionsThatMoved(layout.ledger)) {
      const machine = sectionMachine(layout.ledger, section);
      if (!mayChange(context, machine.definition)) continue;
      deleted += machine.deleteMoves(keep);
      // If all the moves that stay are approvals, a revert of them needs the one before.
      deleteApprovals(annotatedDraft(layout, section.key), keep + 1);
      yield;
    }
    // Release 0.1.0 recorded an approval only as a move.
    yield* reinstateApprovals(context, standing);
    return deleted;
  },
};
