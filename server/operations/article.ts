import { generateNKeysBetween } from 'fractional-indexing';
import { CoslateError, quote } from '../../shared/protocol/errors.js';
import { SHARED } from '../../shared/protocol/names.js';
import type { articleOperations } from '../../shared/protocol/operations/article.js';
import type { Parsed, Result } from '../../shared/protocol/operations/table.js';
import { Article } from '../../shared/workflow/article/article.js';
import {
  contentName,
  IMPORTED,
  Layout,
  type SectionKey,
  TITLES_ROOT,
  versionsName,
} from '../../shared/workflow/article/layout.js';
import { articleMachine, sectionMachine } from '../../shared/workflow/article/machines.js';
import { noSuchSection } from '../../shared/workflow/article/outline.js';
import type { StoredVersion } from '../../shared/workflow/article/section.js';
import { sectionId } from '../../shared/workflow/article/section-id.js';
import { failureEntry } from '../../shared/workflow/article/work.js';
import { parseMarkdown } from '../../shared/workflow/markdown.js';
import type { Place } from '../workspace/workspace.js';
import { asServer, type Context } from './context.js';
import type { Handlers } from './handler.js';
import { withTextAt } from './texts.js';

/** Makes the article `complete` exactly while it is being written and has sections that all are. */
export function settleArticle(place: Place): void {
  const context = asServer(place);
  const layout = new Layout(context.article);
  const machine = articleMachine(layout.ledger);
  if (machine.state !== 'writing' && machine.state !== 'complete') return;
  const outline = layout.outline();
  const done =
    outline.length > 0 && outline.every((section) => sectionMachine(layout.ledger, section).state === 'complete');
  if (done && machine.state === 'writing') machine.move('finish', 'complete', context.now);
  if (!done && machine.state === 'complete') machine.move('resume', 'writing', context.now);
}

/** Sections come and go by merging writes, so the article's state follows in the commit that takes them. */
export function followOutline(place: Place): void {
  if (place.contents.edited().some((document) => document.name === SHARED && document.changed(TITLES_ROOT)))
    settleArticle(place);
}

function keepVersion(context: Context, layout: Layout, { key }: SectionKey, onlyIfNew: boolean): void {
  const text = layout.shared.text(contentName(key, 'draft')).get();
  const versions = layout.ledger.list<StoredVersion>(versionsName(key));
  if (!onlyIfNew || versions.get().at(-1)?.text !== text) versions.push({ text, time: context.now });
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
  const layout = new Layout(context.article);
  const section = key === undefined ? layout.keyOf(id) : { id, key };
  if (layout.exists(section)) return section;
  throw noSuchSection(layout, id);
}

function moveSection(
  context: Context,
  { section: id, key, event, draft }: Parsed<'section.send'>,
): Result<'section.send'> {
  const layout = new Layout(context.article);
  const section = existingSection(context, id, key);
  const machine = sectionMachine(layout.ledger, section);
  const to = machine.next(event, context.caller);
  if (event === 'approve') assertRead(layout, section, draft);
  if (event === 'submit' || event === 'approve') keepVersion(context, layout, section, event === 'approve');
  const moved = machine.move(event, to, context.now);
  if (moved.from === 'complete' || to === 'complete') settleArticle(context.workspace);
  return moved;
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
    const address = { partition: SHARED, section: input.section };
    return withTextAt(context, address, read, (now, draft) => moveSection(now, { ...input, draft }));
  },

  'section.fail'(context, { section: id, key, status, message, attempts }) {
    const section = existingSection(context, id, key);
    const { state, transitions } = sectionMachine(context.ledger, section);
    if (state !== status) {
      throw new CoslateError(
        'conflict',
        `Cannot record a failure of section "${id}" in ${quote(status)}: it is "${state}" now. Read it again.`,
      );
    }
    const failure = { member: context.caller.name, status: state, message, attempts, time: context.now };
    failureEntry(context.ledger, section).set({ failure, moves: transitions.length });
    return {};
  },

  'section.retry'(context, { section: id, key }) {
    failureEntry(context.ledger, existingSection(context, id, key)).delete();
    return {};
  },

  'article.import'(context, { markdown, fallbackTopic }) {
    const layout = new Layout(context.article);
    const article = new Article(context.article);
    if (layout.outline().length > 0 || article.preamble.get()) {
      throw new CoslateError(
        'already_exists',
        `The workspace "${context.workspace.name}" already has an article. Import into a new workspace.`,
      );
    }
    const { title, preamble, sections } = parseMarkdown(markdown.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n'));
    if (sections.length === 0 && !preamble.trim())
      throw new CoslateError('invalid_input', 'There is nothing to import: the text is empty.');

    const topic = (title?.trim() || fallbackTopic)?.replace(/\s+/g, ' ');
    if (article.topic === undefined && topic?.trim()) article.setTopic(topic);
    layout.shared.value(IMPORTED).set(true);
    article.preamble.append(preamble);

    const positions = generateNKeysBetween(null, null, sections.length);
    const repeats = new Map<string, number>();
    const ids = sections.map((section, index) => {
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
    const machine = articleMachine(layout.ledger);
    if (machine.state !== 'writing') machine.move('import', 'writing', context.now);
    return { sections: ids };
  },

  'article.export': (context) => ({ markdown: new Article(context.article).toMarkdown() }),
};
