import { z } from 'zod';
import { fingerprint } from '../base/ids.js';
import { SHARED } from '../base/names.js';
import { HANDLE_KINDS } from '../base/roots.js';
import { OWNED_ROOTS } from '../features/index.js';
import { TASK_STATUSES, type TaskStatus } from '../features/tasks/lifecycle.js';
import { type Address, addressOf, documentAt, identified } from './address.js';
import { annotationsOf } from './feedback.js';
import { absenceOf } from './names.js';
import { badCursor, type Load, pageOf, type Row, windowOf } from './pages.js';
import { fitText, linesPage, textPage, textRoom } from './readings.js';
import { detailsOf, summaryOf } from './tasks.js';
import {
  badCall,
  needed,
  optionalText,
  partitionField,
  partitionOf,
  type Reply,
  type ToolContext,
  tool,
  unused,
} from './tool.js';
import { versionOf } from './version.js';

/** Stands for the version of a value that was never written, since a model takes an empty string for none given. */
export const UNSET = 'unset';

const rowsOf = <T extends Reply>(items: readonly T[], positionOf: (item: T) => string): Row[] =>
  items.map((item) => ({ position: positionOf(item), item }));

const typeAndId = ({ type, id }: Reply): string => `${type}:${id}`;

interface Target {
  readonly partition: string;
  name(): string;
  readonly key: string | undefined;
  readonly status: TaskStatus | undefined;
}

type Reader = (context: ToolContext, target: Target) => Load | Promise<Load>;

const READERS = {
  async names({ call }, { partition }) {
    const { names, revision } = await call('state.list', { partition });
    const own = names.filter((handle) => !OWNED_ROOTS.isBuiltIn(partition, handle));
    const rows = rowsOf(own, ({ kind, name }) => `${kind}:${name}`);
    return windowOf({ revision, partition }, rows);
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
    const rows: Row[] = [{ position: '', item: { topic: topic ?? null } }];
    // Sections move, so a position stands for all those up to it.
    for (const { claimName: _, ...item } of sections)
      rows.push({ position: fingerprint(`${rows.at(-1)?.position} ${item.id}`, 12), item });
    return windowOf({ revision, status, allowed, humanApproval }, rows);
  },

  async section(context, { name }) {
    const { epoch } = await context.call('workspace.head', {});
    const section = await context.call('section.get', { section: name() });
    const { revision, id, status, approval, allowed, holder, failure, title, description, plan, draft } = section;
    const shown = fitText(draft, textRoom(context, true));
    const version = versionOf(epoch, revision, [{ address: { partition: SHARED, section: id }, text: shown }]);
    const rest =
      shown.length < draft.length ? 'This is only its beginning. Read kind "draft" for all of it.' : undefined;
    const snippets = section.snippets.map(({ time: _, ...snippet }) => ({ type: 'research', ...snippet }));
    return windowOf({ revision, id, status, approval, allowed, holder }, [
      { position: 'about', item: { type: 'about', title, description, plan, failure } },
      { position: 'draft', item: { type: 'draft', text: shown, rest, version } },
      ...rowsOf([...annotationsOf(section.feedback, section.suggestions), ...snippets], typeAndId),
    ]);
  },

  inbox:
    ({ call }) =>
    async (position = '1', limit) => {
      if (!/^[1-9]\d{0,14}$/.test(position)) throw badCursor();
      const { messages, revision } = await call('inbox.list', { after: Number(position) - 1, limit });
      return { head: { revision }, rows: rowsOf(messages, (message) => `${message.revision}`) };
    },

  // A position is one of the server's cursors, and how many tasks after it to pass over.
  tasks:
    ({ call }, { status }) =>
    async (position = '0 ', count) => {
      const [, passed, cursor] = /^(\d{1,3}) (.*)$/.exec(position) ?? [];
      if (passed === undefined) throw badCursor();
      const skipped =
        passed === '0'
          ? undefined
          : await call('task.list', { status, cursor: cursor || undefined, limit: Number(passed) });
      const from = skipped ? (skipped.next ?? '') : cursor;
      const { tasks, counts, revision } = await call('task.list', { status, cursor: from || undefined, limit: count });
      const rows = tasks.map((task, index) => ({ position: `${index} ${from}`, item: summaryOf(task) }));
      return { head: { revision, counts }, rows, shifting: true };
    },

  async task({ call }, { name }) {
    const { revision, task, comments, results, moreResults } = await call('task.get', { id: name(), results: true });
    const rows = [
      { type: 'task', ...detailsOf(task) },
      ...comments.map(({ author, text }, id) => ({ type: 'comment', id, author, text })),
      ...Object.entries(results).map(([id, result]) => ({ type: 'builds on', id, result })),
      ...moreResults.map((id) => ({ type: 'builds on', id, note: 'Read that task for its result.' })),
    ];
    return windowOf({ revision }, rowsOf(rows, typeAndId));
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
    const rows = rowsOf(all, ({ type, name }) => `${type}:${name}`);
    return windowOf({ revision, you: self.name }, rows);
  },
} satisfies Record<string, Reader>;

/** Room in a section's page for the version, in its own field and in the cursor. */
const VERSION_BYTES = 100;

/** The page that shows the draft gives its version, and the cursor carries that to the pages after it. */
async function sectionPage(context: ToolContext, target: Target, cursor: string | undefined): Promise<Reply> {
  const parsed = cursor === undefined ? [] : /^([\w-]{0,40})~(.+)$/s.exec(cursor);
  if (!parsed) throw badCursor();
  const [, carried, position] = parsed;
  const page = await pageOf(await READERS.section(context, target), position, context.replyBytes - VERSION_BYTES);
  const items: readonly Reply[] | undefined = Array.isArray(page.items) ? page.items : undefined;
  const version = items?.find(({ type }) => type === 'draft')?.version ?? (carried || undefined);
  return {
    version,
    ...page,
    items: items?.map((item) => ({ ...item, version: undefined })),
    cursor: page.cursor && `${version ?? ''}~${page.cursor}`,
  };
}

const isBlank = ({ text, items }: Reply): boolean =>
  text === '' || (Array.isArray(items) && items.every(({ total }) => total === 0));

interface Part {
  readonly cursor?: string | undefined;
  readonly line?: number | undefined;
  readonly lines?: number | undefined;
}

function partOf(context: ToolContext, address: Address, { cursor, line, lines }: Part): Promise<Reply> {
  if (line === undefined && lines === undefined) return textPage(context, address, cursor);
  unused({ cursor }, 'read by lines');
  return linesPage(context, address, line, lines);
}

/** The first page says what else there is to know. A binary file is only described. */
async function documentPage(context: ToolContext, address: Address, part: Part): Promise<Reply> {
  if (part.cursor !== undefined) return partOf(context, await identified(context, address), part);
  const { revision, id, binary, bytes, type, hash, comments, suggestions, approval } = await documentAt(
    context,
    address,
  );
  const { partition, path } = address;
  if (binary)
    return {
      revision,
      partition,
      path,
      binary,
      bytes,
      type,
      hash,
      note: 'This is a binary file. It cannot be read as text.',
    };
  return {
    ...(await partOf(context, { ...address, document: id }, part)),
    openComments: comments.filter(({ resolved }) => !resolved).length || undefined,
    suggestions: suggestions.length || undefined,
    approval,
  };
}

async function feedbackOn(context: ToolContext, address: Address): Promise<Load> {
  const { section, name, path = name } = address;
  const found =
    section === undefined
      ? await documentAt(context, { ...address, path })
      : await context.call('section.get', { section });
  const all = annotationsOf('comments' in found ? found.comments : found.feedback, found.suggestions);
  return windowOf({ revision: found.revision, approval: found.approval }, rowsOf(all, typeAndId));
}

export const readTool = tool({
  description:
    'Read one thing as it is now. For a document, give only "path". "names" lists the state in a partition. "section" gives the draft, research, feedback and allowed events of a section, and "draft" its whole text. "feedback" gives the comments and suggestions on a path or section. If the reply has a "cursor", there is more: repeat the call with it. Keep the "version" to rewrite or approve what you read.',
  effect: 'read',
  fields: {
    kind: z
      .enum([
        ...(['document', 'feedback', 'tasks', 'task', 'names', ...HANDLE_KINDS] as const),
        ...(['outline', 'section', 'draft', 'inbox', 'machine', 'members'] as const),
      ])
      .optional(),
    path: z.string().optional(),
    name: optionalText("Of a value, counter, list, map, text or machine, or a task's id."),
    section: optionalText("A section's id."),
    key: optionalText('Only this key of a map.'),
    line: z.int().optional().describe('Begin at this line, from 1.'),
    lines: z.int().optional().describe('How many.'),
    status: z.enum(TASK_STATUSES).optional().describe('Only such tasks.'),
    partition: partitionField,
    cursor: optionalText('From the page before.'),
    id: z.string().optional(),
  },
  unlisted: ['id'],
  async run({ kind: asked, key, status, cursor, line, lines, ...given }, context) {
    const { path, section } = given;
    if (asked === undefined && path === undefined && section === undefined)
      throw badCall('Give the "path" of a document, or a "kind".');
    const kind = asked ?? (path === undefined ? 'section' : 'document');
    const purpose = `read kind "${kind}"`;
    if (kind !== 'map' && kind !== 'value') unused({ key }, purpose);
    if (kind !== 'document' && kind !== 'text' && kind !== 'draft') unused({ line, lines }, purpose);
    if (kind === 'feedback')
      return pageOf(await feedbackOn(context, await addressOf(context, given)), cursor, context.replyBytes);
    const ofSection = kind === 'section' || kind === 'draft';
    if (!ofSection) unused({ section }, purpose);
    const part = { cursor, line, lines };
    if (kind === 'document' || (kind === 'text' && path !== undefined)) {
      const address = { partition: given.partition, path: needed(path ?? given.name, 'path', 'read a document') };
      return documentPage(context, await addressOf(context, address), part);
    }
    unused({ path }, purpose);

    const partition = await partitionOf(context, given.partition);
    const name = (): string =>
      needed(section ?? given.name ?? given.id, ofSection ? 'section' : 'name', `read a ${kind}`);
    if (kind === 'draft') return partOf(context, { partition, section: name() }, part);
    const target = { partition, name, key, status };
    if (kind === 'section') return sectionPage(context, target, cursor);
    const page =
      kind === 'text'
        ? await partOf(context, { partition, name: name() }, part)
        : await pageOf(await READERS[key === undefined ? kind : 'value'](context, target), cursor, context.replyBytes);
    const handle = HANDLE_KINDS.find((one) => one === kind);
    if (!handle || !isBlank(page)) return page;
    const named = { kind: key === undefined ? handle : 'map', name: name() } as const;
    return { ...page, ...(await absenceOf(context, partition, named)) };
  },
});
