import { LEDGER } from '../base/names.js';
import type { Call } from '../protocol/operations/table.js';
import { isMissing } from './address.js';
import { badCall } from './tool.js';

/** Something that an MCP client can read by its address. One with a `list` is a template of addresses. */
interface Resource {
  readonly uri: string;
  readonly description: string;
  readonly mimeType: string;
  read(call: Call, variables: Readonly<Record<string, unknown>>): Promise<string | object>;
  list?(call: Call): Promise<{ uri: string; name: string; title?: string }[]>;
}

/** A server without a feature has none of its operations. */
const ifServed = <T>(answer: Promise<T>): Promise<T | undefined> =>
  answer.catch((error) => (isMissing(error) ? undefined : Promise.reject(error)));

function decoded(variable: unknown): string {
  try {
    return decodeURIComponent(String(variable));
  } catch {
    throw badCall('The address has a "%" that begins no escape. Write it as "%25".');
  }
}

export const RESOURCES: Readonly<Record<string, Resource>> = {
  article: {
    uri: 'coslate://article',
    description: 'The whole article.',
    mimeType: 'text/markdown',
    read: async (call) => (await call('article.export', {})).markdown,
  },
  section: {
    uri: 'coslate://sections/{id}',
    description: 'A section with its draft, research, feedback and versions.',
    mimeType: 'application/json',
    read: (call, { id }) => call('section.get', { section: String(id) }),
    async list(call) {
      const article = await ifServed(call('article.get', {}));
      return (article?.sections ?? []).map(({ id, title }) => ({ uri: `coslate://sections/${id}`, name: id, title }));
    },
  },
  document: {
    uri: 'coslate://documents/{+path}',
    description: 'The text of a shared document, or for a binary file, its size and type.',
    mimeType: 'text/plain',
    async read(call, variables) {
      const { id, path, binary, bytes, type } = await call('document.get', { path: decoded(variables.path) });
      return binary ? { path, binary, bytes, type } : (await call('text.get', { document: id })).text;
    },
    list: async (call) =>
      ((await ifServed(call('document.list', {})))?.documents ?? []).map(({ path }) => ({
        uri: `coslate://documents/${path.split('/').map(encodeURIComponent).join('/')}`,
        name: path,
      })),
  },
  task: {
    uri: 'coslate://tasks/{id}',
    description: 'A task with its result and comments. Those that are not finished are listed.',
    mimeType: 'application/json',
    read: (call, { id }) => call('task.get', { id: decoded(id) }),
    async list(call) {
      const board = await ifServed(call('task.list', { status: ['blocked', 'ready', 'active', 'review'] }));
      return (board?.tasks ?? []).map(({ id, title }) => ({
        uri: `coslate://tasks/${encodeURIComponent(id)}`,
        name: id,
        title,
      }));
    },
  },
  state: {
    uri: 'coslate://state/{+partition}',
    description: 'The values, counters, lists, maps and texts of a partition.',
    mimeType: 'application/json',
    read: (call, { partition }) => call('state.read', { partition: String(partition) }),
    list: async (call) =>
      (await call('member.self', {})).partitions
        .filter(({ name }) => name !== LEDGER)
        .map(({ name }) => ({ uri: `coslate://state/${name}`, name })),
  },
};
