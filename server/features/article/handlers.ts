import { generateNKeysBetween } from 'fractional-indexing';
import { approvalsOf, keepApproval } from '../../../shared/annotations/approvals.js';
import { Feedback } from '../../../shared/annotations/comments.js';
import { deleteVersions, keepVersion } from '../../../shared/annotations/versions.js';
import { CoslateError, quote } from '../../../shared/base/errors.js';
import { SHARED } from '../../../shared/base/names.js';
import { mapping, offThread, type Work } from '../../../shared/base/slices.js';
import { presentMachine, standingApproval } from '../../../shared/features/article/approval.js';
import type { Article } from '../../../shared/features/article/article.js';
import { annotatedDraft, keysWithVersions } from '../../../shared/features/article/drafts.js';
import { contentName, IMPORTED, type Layout, type SectionKey } from '../../../shared/features/article/layout.js';
import { articleMachine, finishedUnplanned, sectionMachine } from '../../../shared/features/article/machines.js';
import { parseMarkdown, printMarkdown } from '../../../shared/features/article/markdown.js';
import type { articleOperations } from '../../../shared/features/article/operations.js';
import { noSuchSection, sectionId } from '../../../shared/features/article/outline.js';
import type { Section } from '../../../shared/features/article/section.js';
import { failureEntry } from '../../../shared/features/article/work.js';
import type { Parsed, Result } from '../../../shared/protocol/operations/table.js';
import { asServer, type Context } from '../../dispatch/context.js';
import type { Handlers } from '../../dispatch/handler.js';
import { assertMayApprove } from '../../engine/admission/access.js';
import type { WorkspaceState } from '../../engine/contents/contents.js';
import { annotating } from '../../operations/annotations.js';
import { withTextAt } from '../../operations/texts.js';
import { restoreSection } from './restore-section.js';
import { articleOf, layoutOf } from './sources.js';

/** Makes the article `complete` exactly while it has sections that all are, unless its outline is still being planned. */
export function settleArticle(workspace: WorkspaceState): void {
  const context = asServer(workspace);
  const layout = layoutOf(context);
  const machine = articleMachine(layout.ledger);
  if (machine.state === 'planning_outline') return;
  const outline = layout.outline();
  const done =
    outline.length > 0 && outline.every((section) => sectionMachine(layout.ledger, section).state === 'complete');
  if (done && machine.state !== 'complete') machine.move('finish', 'complete', context.now);
  if (!done && machine.state === 'complete')
    machine.move('resume', finishedUnplanned(layout.ledger) ? 'initialized' : 'writing', context.now);
}

function assertRead(layout: Layout, { id, key }: SectionKey, read: string | undefined): void {
  if (read === undefined) {
    throw new CoslateError(
      'invalid_input',
      `To approve section "${id}", name the draft that you read: approve(section.draft.get()), or in a request, "draft" or "read".`,
    );
  }
  if (read !== layout.shared.text(contentName(key, 'draft')).get()) {
    throw new CoslateError(
      'conflict',
      `Cannot "approve" section "${id}": its draft has changed since you read it. Read it again, then approve.`,
    );
  }
}

function existingSection(context: Context, id: string, key: string | undefined): SectionKey {
  const layout = layoutOf(context);
  const section = key === undefined ? layout.keyOf(id) : { id, key };
  if (layout.exists(section)) return section;
  throw noSuchSection(layout, id);
}

function moveSection(
  context: Context,
  { section: id, key, event, draft, skipAhead }: Parsed<'section.send'>,
): Result<'section.send'> {
  const layout = layoutOf(context);
  const section = existingSection(context, id, key);
  const machine = presentMachine(layout, section);
  const from = machine.state;
  for (const earlier of skipAhead && event === 'submit' ? (['research', 'draft'] as const) : []) {
    if (machine.allowed(context.caller).includes(earlier))
      machine.move(earlier, machine.next(earlier, context.caller), context.now);
  }
  if (event === 'approve') assertMayApprove(context.caller);
  const to = machine.next(event, context.caller);
  if (event === 'approve') assertRead(layout, section, draft);
  if (event === 'approve') keepApproval(annotatedDraft(layout, section.key), context.now);
  if (event === 'submit') keepVersion(annotatedDraft(layout, section.key), context.now);
  machine.move(event, to, context.now);
  if (from === 'complete' || to === 'complete') settleArticle(context.workspace);
  return { from, to };
}

const sectionIn = (context: Context, id: string): Section => articleOf(context).section(id);

function withFeedback<T>(context: Context, id: string, write: (feedback: Feedback) => T): Promise<T> {
  context.annotatable(SHARED);
  const draft = annotatedDraft(layoutOf(context), existingSection(context, id, undefined).key);
  return annotating(context, draft, (text) => write(new Feedback(text)));
}

function headingOf({ id, title, level, description, status, approval, allowed, claimName, holder, failure }: Section) {
  return { id, title, level, description, status, approval, allowed, claimName, holder, failure };
}

export function markdownOf(article: Article): Work<string> {
  const document = article.toDocument();
  const size = document.sections.reduce((sum, { body }) => sum + body.length, document.preamble.length);
  return offThread(size, printMarkdown, document);
}

export const articleHandlers: Handlers<keyof typeof articleOperations> = {
  'article.send'(context, { event }) {
    const machine = articleMachine(context.ledger);
    const moved = machine.move(event, machine.next(event, context.caller), context.now);
    settleArticle(context.workspace);
    return moved;
  },

  'section.send'(context, { read, ...input }) {
    if (read === undefined || input.event !== 'approve' || input.draft !== undefined)
      return moveSection(context, input);
    const { name } = sectionIn(context, input.section).draft;
    return withTextAt(context, { partition: SHARED, name }, read, (now, draft) =>
      moveSection(now, { ...input, draft }),
    );
  },

  'section.fail'(context, { section: id, key, status, message, attempts }) {
    const section = existingSection(context, id, key);
    const { state, count } = sectionMachine(context.ledger, section);
    if (state !== status) {
      throw new CoslateError(
        'conflict',
        `Cannot record a failure of section "${id}" in ${quote(status)}: it is "${state}" now. Read it again.`,
      );
    }
    const failure = { member: context.caller.name, status: state, message, attempts, time: context.now };
    failureEntry(context.ledger, section).set({ failure, moves: count });
  },

  'section.retry'(context, { section: id, key }) {
    failureEntry(context.ledger, existingSection(context, id, key)).delete();
  },

  async 'section.deleteVersions'(context, { section: id, key, keep }) {
    const layout = layoutOf(context);
    const sections = id === undefined ? keysWithVersions(layout) : [existingSection(context, id, key)];
    const counts = await context.run(
      mapping(sections, (section) => {
        const draft = annotatedDraft(layout, section.key);
        if (!layout.exists(section)) return deleteVersions(draft, 0, undefined);
        // A section that was reopened keeps what was approved last, since a revert may make it complete again.
        const approval = standingApproval(layout, section) ?? approvalsOf(draft).at(-1);
        return deleteVersions(draft, keep, approval?.version);
      }),
    );
    return { deleted: counts.reduce((sum, count) => sum + count, 0) };
  },

  async 'article.import'(context, { markdown, fallbackTopic }) {
    const layout = layoutOf(context);
    const article = articleOf(context);
    if (layout.outline().length > 0 || article.preamble.get()) {
      throw new CoslateError(
        'already_exists',
        `The workspace "${context.workspace.name}" already has an article. Import into a new workspace.`,
      );
    }
    const text = markdown.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
    // Parsing takes several times as long for a character as merging does.
    const { title, preamble, sections } = await context.run(offThread(4 * text.length, parseMarkdown, text));
    if (sections.length === 0 && !preamble.trim())
      throw new CoslateError('invalid_input', 'There is nothing to import: the text is empty.');

    const topic = (title?.trim() || fallbackTopic)?.replace(/\s+/g, ' ');
    if (article.topic === undefined && topic?.trim()) article.setTopic(topic);
    layout.shared.value(IMPORTED).set(true);
    article.preamble.append(preamble);

    const positions = generateNKeysBetween(null, null, sections.length);
    const repeats = new Map<string, number>();
    const addAll = mapping(sections.entries(), ([index, section]) => {
      const first = sectionId(section.title);
      const nth = (repeats.get(first) ?? 0) + 1;
      repeats.set(first, nth);
      const added = layout.keyOf(nth === 1 ? first : `${first}.${nth}`);
      layout.set('titles', added.key, section.title);
      layout.set('levels', added.key, section.level);
      layout.set('positions', added.key, positions[index] ?? '');
      if (section.layout) layout.set('layouts', added.key, section.layout);
      layout.shared.text(contentName(added.key, 'draft')).append(section.body);
      sectionMachine(layout.ledger, added).move('import', 'drafting', context.now);
      return added.id;
    });
    const ids = await context.run(addAll);
    const machine = articleMachine(layout.ledger);
    if (machine.state !== 'writing') machine.move('import', 'writing', context.now);
    return { sections: ids };
  },

  'article.export': async (context) => ({ markdown: await context.run(markdownOf(articleOf(context))) }),

  async 'article.get'(context) {
    const { topic, status, allowed, transitions, humanApproval, preamble, sections } = articleOf(context);
    const outline = await context.run(mapping(sections, headingOf));
    return { topic, status, allowed, transitions, humanApproval, preamble: preamble.get(), sections: outline };
  },

  'article.setTopic'(context, { topic }) {
    articleOf(context).setTopic(topic);
  },

  'section.get'(context, { section: id }) {
    const section = sectionIn(context, id);
    return {
      ...headingOf(section),
      ...section.toJSON(),
      approvedVersion: section.approvedVersion,
      draftName: section.draft.name,
      transitions: section.transitions,
    };
  },

  'section.add'(context, { title, ...options }) {
    const article = articleOf(context);
    const before = article.sections.length;
    return { id: article.add(title, options).id, created: article.sections.length > before };
  },

  'section.update'(context, { section: id, title, level, description, plan, before, after }) {
    const section = sectionIn(context, id);
    if (title !== undefined) section.rename(title);
    if (level !== undefined) section.setLevel(level);
    if (description !== undefined) section.setDescription(description);
    if (plan !== undefined) section.setPlan(plan);
    if (before !== undefined || after !== undefined) section.move({ before, after });
  },

  'section.remove'(context, { section }) {
    sectionIn(context, section).remove();
  },

  'section.restore': (context, { section }) => restoreSection(context, section),

  'snippet.add': (context, { section, ...snippet }) => ({ id: sectionIn(context, section).addSnippet(snippet) }),

  'feedback.add': (context, { section, text, quote }) =>
    withFeedback(context, section, (feedback) => ({ thread: feedback.add(text, quote) })),

  'feedback.reply': (context, { section, thread, text }) =>
    withFeedback(context, section, (feedback) => void feedback.reply(thread, text)),

  'feedback.resolve': (context, { section, thread, resolved }) =>
    withFeedback(context, section, (feedback) => void feedback[resolved ? 'resolve' : 'reopen'](thread)),
};
