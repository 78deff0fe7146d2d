import { z } from 'zod';
import type { Input, Step } from '../protocol/operations/table.js';
import { needed, optionalText, type Reply, type ToolContext, tool, unused } from './tool.js';

type Placing = Pick<Input<'section.add'>, 'level' | 'before' | 'after'>;

/** An entry is a title, which may be a Markdown heading, and in further lines its description. */
function sectionOf(entry: string, level: number | undefined): Input<'section.add'> {
  const [, marks, title = '', rest = ''] = /^\s*(?:(#{1,6})[ \t]+)?(.*)([\s\S]*)$/.exec(entry) ?? [];
  return { title: title.trim(), level: marks?.length ?? level, description: rest.trim() || undefined };
}

/** Adds all the sections, in their order, or none. */
async function addAll(
  { call }: ToolContext,
  entries: readonly string[],
  { level, before, after }: Placing,
  topic?: string,
): Promise<Reply> {
  // Each one that is put after a section pushes those before it down.
  const inOrder = <T>(items: readonly T[]): readonly T[] => (after === undefined ? items : items.toReversed());
  const steps = inOrder(entries).map(
    (entry): Step => ({ operation: 'section.add', input: { ...sectionOf(entry, level), before, after } }),
  );
  if (topic !== undefined) steps.push({ operation: 'article.setTopic', input: { topic } });
  const { results, revision } = await call('workspace.batch', { steps });
  const added = inOrder(results.flatMap((result) => (result.operation === 'section.add' ? result.output : [])));
  const old = added.flatMap(({ id, created }) => (created ? [] : id));
  return {
    revision,
    changed: old.length < added.length || topic !== undefined ? 'the outline' : 'nothing: those sections exist already',
    topic,
    sections: added.map(({ id }) => id),
    note: old.length > 0 ? `These existed already, and stay as they were: ${old.join(', ')}.` : undefined,
  };
}

async function remove({ call }: ToolContext, section: string): Promise<Reply> {
  const { name } = await call('member.self', {});
  const steps: Step[] = [
    { operation: 'section.get', input: { section } },
    { operation: 'section.remove', input: { section } },
  ];
  const { results, revision } = await call('workspace.batch', { steps });
  const holder = results[0]?.operation === 'section.get' ? results[0].output.holder?.member : undefined;
  return {
    revision,
    changed: 'the outline',
    removed: section,
    warning: holder && holder !== name ? `${holder} holds this section, and may be working on it.` : undefined,
    note: `To undo this, call "outline" with ${JSON.stringify({ action: 'restore', section })}.`,
  };
}

export const outlineTool = tool({
  description:
    "Change the article's outline: add one section or many, update (rename, describe, plan or move) one, remove one with its content, restore a removed one, or set the topic.",
  effect: 'destructive',
  fields: {
    action: z.enum(['add', 'update', 'remove', 'restore', 'set_topic']),
    section: optionalText('The id of the section. For "add" it comes from the title by default.'),
    title: optionalText('The title of the section, or for "set_topic" the topic.'),
    titles: z
      .array(z.string())
      .optional()
      .describe('Many sections to add, also with "set_topic". A second line of each is its description.'),
    description: optionalText('What the section should cover.'),
    plan: z.array(z.string()).optional().describe('What to find out.'),
    level: z.int().optional().describe('The heading level, from 1 to 6.'),
    before: optionalText('Put it before the section with this id.'),
    after: optionalText('Put it after the section with this id.'),
  },
  async run({ action, section: id, title, titles, ...fields }, context) {
    const { call } = context;
    const topic = action === 'set_topic' ? needed(title, 'title', 'set the topic') : undefined;
    if (titles && (action === 'add' || topic !== undefined)) {
      const { description, plan } = fields;
      unused({ section: id, title: topic ? undefined : title, description, plan }, 'add many sections');
      return addAll(context, titles, fields, topic);
    }
    if (topic !== undefined) {
      unused({ section: id, ...fields }, 'set the topic');
      return { changed: 'the topic', topic, ...(await call('article.setTopic', { topic })) };
    }
    if (action === 'add') {
      const added = await call('section.add', { id, title: needed(title, 'title', 'add a section'), ...fields });
      const { id: section, created, revision } = added;
      return { revision, changed: created ? 'the outline' : 'nothing: that section exists already', section };
    }
    const section = needed(id, 'section', `${action} a section`);
    unused({ titles }, `${action} a section`);
    if (action === 'remove') return remove(context, section);
    if (action === 'restore')
      return { changed: 'the outline', section, ...(await call('section.restore', { section })) };
    return { changed: `section ${section}`, ...(await call('section.update', { section, title, ...fields })) };
  },
});
