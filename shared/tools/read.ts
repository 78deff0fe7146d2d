import { z } from 'zod';
import { isBuiltIn } from '../context/paths.js';
import type { Input } from '../protocol/operations/table.js';
import { fingerprint } from '../state/ids.js';
import { beginningOf } from './budget.js';
import { badCursor, type Load, pageOf, type Row, windowOf } from './pages.js';
import {
  needed,
  optionalText,
  partitionField,
  partitionOf,
  type Reply,
  type ToolContext,
  tool,
  unused,
} from './tool.js';

/** Room in a page of text for the fields around it. */
const TEXT_ENVELOPE_BYTES = 300;

/** Stands for the version of a value that was never written, since a model takes an empty string for none given. */
export const UNSET = 'unset';

const textRoom = ({ replyBytes }: ToolContext): number => replyBytes - TEXT_ENVELOPE_BYTES;

/** As much of a text as every kind of reading shows at once. A section leaves its draft only half of a page. */
export const surelyShown = (context: ToolContext, text: string, isDraft: boolean): string =>
  beginningOf(text, Math.floor(textRoom(context) / (isDraft ? 2 : 1)));

/** All pages show the text as of the first one's revision, so they join up whatever others write meanwhile. */
async function textPage(context: ToolContext, address: Input<'text.get'>, cursor: string | undefined): Promise<Reply> {
  const parsed = cursor === undefined ? [] : /^(\d{1,15})-(\d{1,15})$/.exec(cursor);
  if (!parsed) throw badCursor();
  const [, at, from = 0] = parsed.map(Number);
  const page = await context.call('text.get', { ...address, at, from, limit: context.replyBytes });
  const revision = at ?? page.revision;
  const text = beginningOf(page.text, textRoom(context));
  const end = from + text.length;
  return { revision, text, cursor: end < page.length ? `${revision}-${end}` : undefined };
}

const rowsOf = <T extends Reply>(items: readonly T[], positionOf: (item: T) => string): Row[] =>
  items.map((item) => ({ position: positionOf(item), item }));

interface Target {
  readonly partition: string;
  name(): string;
  readonly key: string | undefined;
}

type Reader = (context: ToolContext, target: Target) => Load | Promise<Load>;

const READERS = {
  async names({ call }, { partition }) {
    const { names, revision } = await call('state.list', { partition });
    const own = names.filter(({ name }) => !isBuiltIn(name));
    return windowOf(
      { revision, partition },
      rowsOf(own, ({ kind, name }) => `${kind}:${name}`),
    );
  },

  async value({ call }, { partition, name, key }) {
    const { revision, version, conflicts, ...found } = await call('value.get', { partition, name: name(), key });
    const lost = conflicts.map((conflict, index) => ({ position: `${index}`, item: { lost: true, ...conflict } }));
    const rows = found.author === undefined ? lost : [{ position: 'value', item: found }, ...lost];
    return windowOf({ revision, version: version || UNSET, isSet: found.author !== undefined }, rows);
  },

  counter: async ({ call }, { partition, name }) => {
    const { revision, total } = await call('counter.get', { partition, name: name() });
    return windowOf({ revision }, [{ position: 'total', item: { total } }]);
  },

  list:
    ({ call }, { partition, name }) =>
    async (position = '0', limit) => {
      if (!/^\d{1,15}$/.test(position)) throw badCursor();
      const from = Number(position);
      const { items, length, revision } = await call('list.get', { partition, name: name(), from, limit });
      const rows = items.map((item, index) => ({ position: `${from + index}`, item }));
      return { head: { revision, length }, rows, shifting: true };
    },

  // A row's position is the key before it, after a mark that tells an empty key from the map's beginning.
  map:
    ({ call }, { partition, name }) =>
    async (position = '', limit) => {
      const after = position ? position.slice(1) : undefined;
      const { entries, size, revision } = await call('map.get', { partition, name: name(), after, limit });
      const rows = entries.map((item, index) => ({
        position: index === 0 ? position : `>${entries[index - 1]?.key}`,
        item,
      }));
      return { head: { revision, size }, rows };
    },

  async outline({ call }) {
    const { revision, topic, status, allowed, humanApproval, sections } = await call('article.get', {});
    const headings = sections.map(({ claimName: _, ...section }) => section);
    // Sections move, so a position stands for all those up to it.
    let position = '';
    const rows = headings.map((item) => {
      position = fingerprint(`${position} ${item.id}`, 12);
      return { position, item };
    });
    return windowOf({ revision, status, allowed, humanApproval }, [
      { position: '', item: { topic: topic ?? null } },
      ...rows,
    ]);
  },

  async section(context, { name }) {
    const section = await context.call('section.get', { section: name() });
    const { revision, id, status, allowed, holder, failure, title, description, plan, draft } = section;
    const shown = surelyShown(context, draft, true);
    const rest =
      shown.length < draft.length ? 'This is only its beginning. Read kind "draft" for all of it.' : undefined;
    const threads = section.feedback.map(({ passage, quote, ...thread }) => ({
      type: 'feedback',
      ...thread,
      passage: passage?.text ?? quote,
    }));
    const snippets = section.snippets.map(({ time: _, ...snippet }) => ({ type: 'research', ...snippet }));
    return windowOf({ revision, id, status, allowed, holder }, [
      { position: 'about', item: { type: 'about', title, description, plan, failure } },
      { position: 'draft', item: { type: 'draft', text: shown, rest } },
      ...rowsOf([...threads, ...snippets], (item) => `${item.type}:${item.id}`),
    ]);
  },

  inbox:
    ({ call }) =>
    async (position = '1', limit) => {
      if (!/^[1-9]\d{0,14}$/.test(position)) throw badCursor();
      const { messages, revision } = await call('inbox.list', { after: Number(position) - 1, limit });
      return { head: { revision }, rows: rowsOf(messages, (message) => `${message.revision}`) };
    },

  async machine({ call }, { name }) {
    const { revision, state, allowed, definition } = await call('machine.get', { name: name(), limit: 0 });
    return windowOf({ revision }, [{ position: '', item: { state, allowed, transitions: definition.transitions } }]);
  },

  async members({ call }) {
    const [self, { members }, { teams, revision }] = await Promise.all([
      call('member.self', {}),
      call('member.list', {}),
      call('team.list', {}),
    ]);
    const all = [
      ...members.map((member) => ({ type: 'member', ...member })),
      ...teams.map((team) => ({ type: 'team', ...team })),
    ];
    return windowOf(
      { revision, you: self.name },
      rowsOf(all, ({ type, name }) => `${type}:${name}`),
    );
  },
} satisfies Record<string, Reader>;

const STATE_KINDS = ['value', 'counter', 'list', 'map', 'text'] as const;

/** Each kind has its own names, so the wrong kind reads as empty, which a model would take for lost state. */
async function wrongKindNote({ call }: ToolContext, partition: string, name: string, kind: string): Promise<Reply> {
  const { names } = await call('state.list', { partition });
  const kinds: string[] = names.flatMap((one) => (one.name === name ? one.kind : []));
  if (kinds.length === 0 || kinds.includes(kind)) return {};
  return { note: `There is no such ${kind}, but there is a ${kinds.join(' and a ')} of that name.` };
}

const isBlank = ({ text, items }: Reply): boolean =>
  text === '' || (Array.isArray(items) && items.every(({ total }) => total === 0));

export const readTool = tool({
  description:
    'Read one thing as it is now. "names" lists the state in a partition. "section" gives the draft, research, feedback and allowed events of a section, and "draft" its whole text. If the reply has a "cursor", there is more: repeat the call with it. Keep the "revision" to rewrite or approve what you read.',
  effect: 'read',
  fields: {
    kind: z.enum([
      ...(['names', ...STATE_KINDS] as const),
      ...(['outline', 'section', 'draft', 'inbox', 'machine', 'members'] as const),
    ]),
    name: optionalText('The name of a value, counter, list, map, text or machine.'),
    section: optionalText('For "section" and "draft": the id of the section.'),
    key: optionalText('Only this key of a map.'),
    partition: partitionField,
    cursor: optionalText('From the page before.'),
  },
  async run({ kind, key, cursor, ...given }, context) {
    const partition = await partitionOf(context, given.partition);
    const ofSection = kind === 'section' || kind === 'draft';
    const name = (): string => needed(given.section ?? given.name, ofSection ? 'section' : 'name', `read a ${kind}`);
    if (!ofSection) unused({ section: given.section }, `read kind "${kind}"`);
    if (kind !== 'map' && kind !== 'value') unused({ key }, `read kind "${kind}"`);
    if (kind === 'draft') return textPage(context, { partition, section: name() }, cursor);
    const target = { partition, name, key };
    const page =
      kind === 'text'
        ? await textPage(context, { partition, name: name() }, cursor)
        : await pageOf(await READERS[key === undefined ? kind : 'value'](context, target), cursor, context.replyBytes);
    if (!STATE_KINDS.some((one) => one === kind) || !isBlank(page)) return page;
    return { ...page, ...(await wrongKindNote(context, partition, name(), key === undefined ? kind : 'map')) };
  },
});
