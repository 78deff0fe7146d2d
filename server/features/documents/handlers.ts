import { approvalOf, approvalsOf, deleteApprovals, keepApproval } from '../../../shared/annotations/approvals.js';
import { Feedback } from '../../../shared/annotations/comments.js';
import { Suggestions } from '../../../shared/annotations/suggestions.js';
import { deleteVersions, keepVersion, versionsOf } from '../../../shared/annotations/versions.js';
import { firstWhere } from '../../../shared/base/arrays.js';
import { CoslateError, quote } from '../../../shared/base/errors.js';
import { globMatcher } from '../../../shared/base/glob.js';
import { mapping, type Work } from '../../../shared/base/slices.js';
import { catalogOf } from '../../../shared/features/documents/catalog.js';
import * as changes from '../../../shared/features/documents/changes.js';
import {
  type DocumentEntry,
  deletedEntries,
  entryOf,
  readingListing,
} from '../../../shared/features/documents/listing.js';
import { deleteDocuments, renameDocuments, undeleteDocument } from '../../../shared/features/documents/moves.js';
import type { documentOperations } from '../../../shared/features/documents/operations.js';
import type { Parsed, Result } from '../../../shared/protocol/operations/table.js';
import type { Source } from '../../../shared/state/source.js';
import { Text } from '../../../shared/state/text.js';
import { cleanText } from '../../../shared/yjs/characters.js';
import type { Context } from '../../dispatch/context.js';
import type { Handlers } from '../../dispatch/handler.js';
import { assertMayApprove } from '../../engine/admission/access.js';
import { withTextAt } from '../../operations/texts.js';
import { blobIn } from './files.js';
import { annotationsOf, catalogued, textIdAt } from './texts.js';

/** A page never ends between deleted documents of one path, since the next begins after that path. */
function* list(
  source: Source,
  { glob, deleted, after, limit }: Parsed<'document.list'>,
): Work<Result<'document.list'>> {
  const matches = glob === undefined ? () => true : globMatcher(glob);
  const all = deleted ? yield* deletedEntries(source) : (yield* readingListing(source)).entries;
  const documents: DocumentEntry[] = [];
  let index = after === undefined ? 0 : firstWhere(all, ({ path }) => path > after);
  for (let entry = all[index]; entry; entry = all[++index]) {
    const last = documents.at(-1)?.path;
    if (glob !== undefined) yield;
    if (!matches(entry.path)) continue;
    if (documents.length >= limit && entry.path !== last) return { documents, next: last ?? null };
    documents.push(entry);
  }
  return { documents, next: null };
}

function approve(context: Context, partition: string, document: string, read: string): Result<'document.approve'> {
  assertMayApprove(context.caller);
  const source = context.writable(partition);
  const id = textIdAt(source, { partition, document }, 'edit');
  if (new Text(source, id).get() !== read) {
    throw new CoslateError(
      'conflict',
      `Cannot approve ${quote(catalogOf(source).pathOf(id) ?? id)}: it has changed since you read it. Read it again, then approve.`,
    );
  }
  return { version: keepApproval(annotationsOf(context, source, id), context.now, { digest: true }) };
}

const revisionOf = (context: Context): number => context.workspace.contents.nextRevision;

const writable = (context: Context, partition: string): Source => catalogued(context, context.writable(partition));

export const documentHandlers: Handlers<keyof typeof documentOperations> = {
  'document.list': (context, input) => context.run(list(context.source(input.partition), input)),

  'document.get'(context, input) {
    const source = catalogued(context, context.source(input.partition));
    const id = changes.knownId(source, input);
    const text = annotationsOf(context, source, id);
    const approved = approvalsOf(text).at(-1);
    return {
      // A known id has an entry.
      ...(entryOf(source, catalogOf(source), id) as DocumentEntry),
      comments: new Feedback(text).get(),
      suggestions: new Suggestions(text).get(),
      versions: versionsOf(text),
      approval: approved && approvalOf(text, approved),
      approvedVersion: approved?.version,
    };
  },

  'document.create': (context, { partition, path, text }) => ({
    id: changes.createDocument(writable(context, partition), path, text),
  }),

  'document.rename': async (context, input) => ({
    renamed: await context.run(renameDocuments(writable(context, input.partition), input, revisionOf(context))),
  }),

  async 'document.delete'(context, input) {
    const source = writable(context, input.partition);
    const deleted = await context.run(deleteDocuments(source, input, revisionOf(context)));
    const texts = input.discard ? deleted.map((id) => annotationsOf(context, source, id)) : [];
    await context.run(mapping(texts, (text) => [deleteApprovals(text, 0), deleteVersions(text, 0, undefined)]));
    return { deleted };
  },

  async 'document.undelete'(context, input) {
    const source = writable(context, input.partition);
    const back = await context.run(undeleteDocument(source, input));
    const file = catalogOf(source).facts(back.id)?.file;
    // A prune takes the bytes of what was deleted before it.
    if (file) await blobIn(context, source, file.hash);
    return back;
  },

  'document.approve'(context, { text, ...input }) {
    const { partition, read } = input;
    const name = textIdAt(writable(context, partition), input, 'edit');
    if (text !== undefined && read === undefined) return approve(context, partition, name, cleanText(text, name));
    if (text === undefined && read !== undefined)
      return withTextAt(context, { partition, name }, read, (now, then) => approve(now, partition, name, then));
    throw new CoslateError(
      'invalid_input',
      'An approval must say what was read: give either "text", or "read", the revision of that reading.',
    );
  },

  'document.saveVersion'(context, input) {
    const source = writable(context, input.partition);
    const text = annotationsOf(context, source, textIdAt(source, input, 'edit'));
    return { version: keepVersion(text, context.now, { onlyIfNew: true }) };
  },

  'document.deleteVersions'(context, { keep, ...input }) {
    const source = writable(context, input.partition);
    const text = annotationsOf(context, source, changes.knownId(source, input));
    deleteApprovals(text, 1);
    return { deleted: deleteVersions(text, keep, approvalsOf(text).at(-1)?.version) };
  },
};
