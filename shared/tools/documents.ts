import { z } from 'zod';
import type { Input } from '../protocol/operations/table.js';
import { pathOf } from '../protocol/paths.js';
import { relative } from './address.js';
import { sizeOf } from './budget.js';
import { type Load, pageOf } from './pages.js';
import {
  fenced,
  needed,
  optionalText,
  partitionField,
  partitionOf,
  type Reply,
  type ToolContext,
  tool,
  unused,
  writeFields,
} from './tool.js';

const MOST_MATCHES = 50;

// A row's position is the path before it.
const listing =
  ({ call }: ToolContext, input: Input<'document.list'>): Load =>
  async (position = '', limit) => {
    const { documents, revision } = await call('document.list', { ...input, after: position || undefined, limit });
    const rows = documents.map(({ path, bytes, binary, type, deleted }, index) => ({
      position: documents.slice(0, index).findLast((before) => before.path !== path)?.path ?? position,
      item: { path, bytes, binary: binary || undefined, type, deletedBy: deleted?.by },
    }));
    return { head: { revision }, rows };
  };

/** Asks for fewer matches until they fit, so that the cursor skips none. */
async function matchesOf({ call, replyBytes }: ToolContext, input: Input<'document.grep'>): Promise<Reply> {
  for (let limit = MOST_MATCHES; ; ) {
    const { matches, next, revision } = await call('document.grep', { ...input, limit });
    const items = matches.map(({ path, line, text }) => ({ path, line, text }));
    const reply = { revision, items, cursor: next ?? undefined };
    if (sizeOf(reply) <= replyBytes || items.length <= 1) return reply;
    limit = Math.floor(items.length / 2);
  }
}

/** As in a shell, a model may write a folder to mean all that is in it. */
const globOf = (given: string | undefined): string | undefined => given && relative(given).replace(/\/$/, '/**');

export const documentTools = {
  find_documents: tool({
    description:
      'List the documents (files), or with "text" the lines in them that hold it exactly, like grep. To search by topic, use "recall".',
    effect: 'read',
    fields: {
      glob: optionalText('Only paths that match, such as "notes/**" or "**/*.md".'),
      text: z.string().optional(),
      regex: z.boolean().optional(),
      ignoreCase: z.boolean().optional(),
      deleted: z.boolean().optional().describe('List the deleted ones.'),
      partition: partitionField,
      cursor: optionalText('From the page before.'),
    },
    async run({ text, regex, ignoreCase, deleted, cursor, ...given }, context) {
      const scope = { partition: await partitionOf(context, given.partition), glob: globOf(given.glob) };
      if (text === undefined) return pageOf(listing(context, { ...scope, deleted }), cursor, context.replyBytes);
      unused({ deleted: deleted || undefined }, 'search for "text"');
      return matchesOf(context, { ...scope, pattern: text, regex, ignoreCase, after: cursor });
    },
  }),

  document: tool({
    description: 'Move (rename) a document or a folder, delete one, or undelete a document with its comments.',
    effect: 'destructive',
    fields: {
      action: z.enum(['move', 'delete', 'undelete']),
      path: z.string(),
      to: optionalText('The whole new path.'),
      recursive: z.boolean().optional().describe('To delete a folder.'),
      ...writeFields,
    },
    async run({ action, recursive, claim, ...given }, context) {
      const { call } = context;
      const partition = await partitionOf(context, given.partition);
      const isFolder = given.path.endsWith('/');
      const path = relative(given.path).replace(/\/$/, '');
      if (action === 'delete') {
        unused({ to: given.to }, 'delete');
        const { deleted, revision } = await call('document.delete', { partition, path, recursive }, fenced(claim));
        const note = 'To undo this, call "document" with the action "undelete" and the path of a document.';
        return { revision, changed: pathOf(partition, path), deleted: deleted.length, note };
      }
      // "Into that folder", unless a folder is being renamed.
      const to = given.to && relative(given.to).replace(/\/$/, () => (isFolder ? '' : `/${path.split('/').at(-1)}`));
      if (action === 'undelete') {
        const back = await call('document.undelete', { partition, path, to }, fenced(claim));
        return { revision: back.revision, changed: pathOf(partition, back.path), path: back.path };
      }
      const input = { partition, path, to: needed(to, 'to', 'move it') };
      const { renamed, revision } = await call('document.rename', input, fenced(claim));
      const changed = renamed.length > 0 ? pathOf(partition, input.to) : 'nothing: it has that path already';
      return { revision, changed, path: input.to, moved: renamed.length };
    },
  }),
};
