import { LEDGER, SHARED } from '../../base/names.js';
import { pathOf } from '../../protocol/paths.js';
import type { MemberView } from '../../state/member-view.js';
import { describeState, machinePath } from '../machines/prompt.js';
import { threadBlock } from '../prompt/annotation-blocks.js';
import type { Block } from '../prompt/block.js';
import type { PromptHooks } from '../prompt/hooks.js';
import { type Quotation, quoted } from '../prompt/quotation.js';
import { textAuthors } from '../prompt/state-blocks.js';
import { Article } from './article.js';
import { describeChange, showValue } from './changes.js';
import { contentName, type Field, Layout, PREAMBLE, TOPIC } from './layout.js';
import { SECTION } from './machines.js';
import type { Section } from './section.js';

/** An id comes from a title, so it is a member's words and is never part of a label. */
function describe(layout: Layout, { id, title, description }: Section): Quotation {
  const authors = authorsOf(layout, id, 'titles', 'descriptions');
  return quoted('section', authors, `${id}: ${title}${description ? ` (${description})` : ''}`);
}

const authorsOf = (layout: Layout, id: string, ...fields: Field[]): (string | undefined)[] =>
  fields.map((field) => layout.shared.map(`article/${field}`).entry(layout.keyOf(id).key).author());

function focusBlocks(layout: Layout, section: Section): Block[] {
  const { id, plan } = section;
  const { key } = layout.keyOf(id);
  const content = (part: Parameters<typeof contentName>[1]): string => pathOf(SHARED, contentName(key, part));
  const fields = ['titles', 'descriptions', 'plans'].map((field) => pathOf(SHARED, `article/${field}`, key));
  const draft = section.draft.get();
  const steps = plan.map((step) => `- ${step}`).join('\n');
  return [
    {
      part: 'section',
      name: id,
      rank: 'workflow',
      quotations: [
        describe(layout, section),
        ...(steps ? [quoted('research plan', authorsOf(layout, id, 'plans'), steps)] : []),
      ],
      // New research or feedback changes what was read too, even if there was none.
      reads: [...fields, content('snippets'), content('comments'), content('resolved')],
    },
    ...section.snippets.map(
      (snippet): Block => ({
        part: 'section',
        name: `${id}/research/${snippet.id}`,
        rank: 'research',
        quotations: [quoted('research', [snippet.author], `Source: ${snippet.source}\n${snippet.content}`)],
      }),
    ),
    {
      part: 'section',
      name: `${id}/draft`,
      rank: 'focus',
      ...(draft
        ? { quotations: [quoted('draft', textAuthors(layout.sources.shared, section.draft.name), draft)] }
        : { plain: 'The draft is empty.' }),
      reads: [content('draft')],
      shows: { address: { partition: SHARED, section: id }, start: 0 },
    },
    ...section.feedback.unresolved().map((thread) => threadBlock('section', id, thread)),
  ];
}

/** The outline, the section in focus and where each stands. A workspace that has no article gives none. */
function articleBlocks(view: MemberView, focus: string | undefined): Block[] {
  const layout = new Layout({ shared: view.source(SHARED), ledger: view.source(LEDGER), member: view.member });
  const article = new Article(layout.sources);
  const focused = focus === undefined ? undefined : article.section(focus);
  const { topic, sections, status } = article;
  const preamble = focused ? '' : article.preamble.get();
  if (topic === undefined && sections.length === 0 && !preamble && status === 'initialized') return [];
  // Work on one section does not depend on how far the others are, so their paths are not among what it read.
  const unlessFocused = (paths: string[]): string[] => (focused ? [] : paths);

  const blocks: Block[] = [];
  if (topic !== undefined) {
    const quotations = [quoted('topic', [layout.shared.value(TOPIC).author()], topic)];
    blocks.push({ part: 'outline', name: 'topic', rank: 'workflow', quotations, reads: [pathOf(SHARED, TOPIC)] });
  }
  if (preamble) {
    const quotations = [quoted('preamble', textAuthors(layout.sources.shared, PREAMBLE), preamble)];
    const shows = { address: { partition: SHARED, name: PREAMBLE }, start: 0 };
    const reads = [pathOf(SHARED, PREAMBLE)];
    blocks.push({ part: 'outline', name: 'preamble', rank: 'research', quotations, reads, shows });
  }
  blocks.push({
    part: 'workflow',
    name: 'article',
    rank: 'workflow',
    plain: `The article ${describeState(status, article.allowed)}`,
    reads: unlessFocused([
      machinePath('article'),
      ...['titles', 'descriptions', 'positions'].map((field) => pathOf(SHARED, `article/${field}`)),
    ]),
  });
  for (const section of sections) {
    const { id } = section;
    const inFocus = id === focus;
    const { key } = layout.keyOf(id);
    const { approval } = section;
    const state = `${section.status}${approval?.changed ? `, but its draft has changed since ${approval.by} approved it` : ''}`;
    const status = inFocus || !focused ? describeState(state, section.allowed) : `is ${state}.`;
    const reads = [machinePath(SECTION + key), ...(approval ? [pathOf(SHARED, contentName(key, 'draft'))] : [])];
    blocks.push(
      {
        part: 'outline',
        name: id,
        rank: 'outline',
        quotations: [inFocus ? quoted('section in focus, below', [], id) : describe(layout, section)],
      },
      {
        part: 'workflow',
        name: id,
        rank: inFocus ? 'workflow' : focused ? 'state' : 'outline',
        quotations: [quoted('status', [], `Section ${id} ${status}`)],
        reads: inFocus ? reads : unlessFocused(reads),
      },
    );
  }
  return focused ? [...blocks, ...focusBlocks(layout, focused)] : blocks;
}

export const articlePrompt: PromptHooks = {
  contribute: ({ view, options }) => ({ entries: articleBlocks(view, options.section) }),
  describeChange,
  showValue,
};
