import { LEDGER, SHARED } from '../protocol/names.js';
import { Article } from '../workflow/article/article.js';
import { contentName, Layout, PREAMBLE, TOPIC } from '../workflow/article/layout.js';
import type { Section } from '../workflow/article/section.js';
import { type Block, type Quotation, quoted } from './block.js';
import { pathOf } from './paths.js';
import { textAuthors } from './state-blocks.js';
import type { MemberView } from './view.js';

export const machinePath = (key: string): string => pathOf(LEDGER, 'machines', key);

export const standing = (state: string, allowed: readonly string[]): string =>
  `is ${state}. ${allowed.length > 0 ? `You may send: ${allowed.join(', ')}.` : 'You may send no event.'}`;

type Shown = 'titles' | 'descriptions' | 'plans';

/** An id comes from a title, so it is a member's words and is never part of a label. */
function describe(layout: Layout, { id, title, description }: Section): Quotation {
  return quoted(
    'section',
    authorsOf(layout, id, 'titles', 'descriptions'),
    `${id}: ${title}${description ? ` (${description})` : ''}`,
  );
}

const authorsOf = (layout: Layout, id: string, ...fields: Shown[]): (string | undefined)[] =>
  fields.map((field) => layout.shared.map(`article/${field}`).entry(layout.keyOf(id).key).author());

const fieldPaths = (key: string, ...fields: Shown[]): string[] =>
  fields.map((field) => pathOf(SHARED, `article/${field}`, key));

function focusBlocks(layout: Layout, section: Section): Block[] {
  const { id, plan } = section;
  const { key } = layout.keyOf(id);
  const content = (part: Parameters<typeof contentName>[1]): string => pathOf(SHARED, contentName(key, part));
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
      reads: [
        ...fieldPaths(key, 'titles', 'descriptions', 'plans'),
        content('snippets'),
        content('comments'),
        content('resolved'),
      ],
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
    },
    ...section.feedback.unresolved().map(({ id: thread, quote, passage, comments }): Block => {
      const about = passage?.text ?? quote;
      const place = about === undefined ? '' : `On ${JSON.stringify(about)}${passage ? '' : ' (since deleted)'}: `;
      return {
        part: 'section',
        name: `${id}/feedback/${thread}`,
        rank: 'focus',
        quotations: comments.map(({ author, text }, index) =>
          index === 0 ? quoted(`open feedback ${thread}`, [author], place + text) : quoted('reply', [author], text),
        ),
      };
    }),
  ];
}

/** The outline, the section in focus and where each stands. A workspace that has no article gives none. */
export function articleBlocks(view: MemberView, focus: string | undefined): Block[] {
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
    blocks.push({ part: 'outline', name: 'preamble', rank: 'research', quotations, reads: [pathOf(SHARED, PREAMBLE)] });
  }
  blocks.push({
    part: 'workflow',
    name: 'article',
    rank: 'workflow',
    plain: `The article ${standing(status, article.allowed)}`,
    reads: unlessFocused([
      machinePath('article'),
      ...['titles', 'descriptions', 'positions'].map((field) => pathOf(SHARED, `article/${field}`)),
    ]),
  });
  for (const section of sections) {
    const { id } = section;
    const inFocus = id === focus;
    const status = inFocus || !focused ? standing(section.status, section.allowed) : `is ${section.status}.`;
    const reads = [machinePath(`section/${layout.keyOf(id).key}`)];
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
