import { getMimeType } from 'hono/utils/mime';
import { CoslateError, quote } from '../../../shared/base/errors.js';
import type { Work } from '../../../shared/base/slices.js';
import { catalogOf, readingCatalog } from '../../../shared/features/documents/catalog.js';
import { createDocument, existingId, putFile } from '../../../shared/features/documents/changes.js';
import type { fileOperations } from '../../../shared/features/documents/file-operations.js';
import { checkPath } from '../../../shared/features/documents/path.js';
import type { Source } from '../../../shared/state/source.js';
import { Text } from '../../../shared/state/text.js';
import { sha256 } from '../../base/tokens.js';
import type { Context } from '../../dispatch/context.js';
import type { Handlers } from '../../dispatch/handler.js';
import { recordsOf } from '../../dispatch/records.js';
import type { Workspace } from '../../engine/workspace.js';
import type { BlobHooks, NamedBlob } from '../../history/blobs.js';
import type { ListedFile, SnapshotHooks } from '../../snapshots/capture.js';
import type { StoredBlob } from '../../storage/records.js';

const UNKNOWN_TYPE = 'application/octet-stream';

/** The answer is the same whether or not another partition has these bytes. */
export async function blobIn(context: Context<Workspace>, { name }: Source, hash: string): Promise<StoredBlob> {
  const blob = await recordsOf(context, name).blob(hash);
  if (blob) return blob;
  throw new CoslateError(
    'not_found',
    `${quote(name)} does not have the bytes of that file: they were never uploaded there, or were pruned or purged. Upload them.`,
  );
}

const receivedOrKept = async (context: Context<Workspace>, source: Source, hash: string): Promise<StoredBlob> =>
  context.received?.hash === hash ? context.received : blobIn(context, source, hash);

function assertReplaces(source: Source, path: string, replaces: string | null | undefined): void {
  const catalog = catalogOf(source);
  const id = catalog.idAt(checkPath(path));
  const hash = id === undefined ? null : catalog.facts(id)?.file?.hash;
  if (replaces === undefined || replaces === hash) return;
  const what = hash === null ? 'was deleted or renamed' : replaces === null ? 'was created' : 'has changed';
  throw new CoslateError('changed', `${quote(path)} ${what} since you looked, so nothing was replaced. Look again.`, {
    details: { path, hash: hash ?? null },
  });
}

async function attach(context: Context<Workspace>, source: Source, path: string, blob: StoredBlob, type: string) {
  const file = { hash: blob.hash, bytes: blob.size, type };
  await recordsOf(context, source.name).addBlob(blob);
  return { id: putFile(source, path, file), path, ...file };
}

export const fileHandlers: Handlers<keyof typeof fileOperations> = {
  async 'document.upload'(context, { partition, path, hash, type, replaces }) {
    const source = context.writable(partition);
    assertReplaces(source, path, replaces);
    const blob = await receivedOrKept(context, source, hash);
    return attach(context, source, path, blob, type ?? getMimeType(path.toLowerCase()) ?? UNKNOWN_TYPE);
  },

  async 'document.stage'(context, { partition, hash }) {
    const source = context.writable(partition);
    const blob = await receivedOrKept(context, source, hash);
    await recordsOf(context, source.name).addBlob(blob);
    return { hash, bytes: blob.size };
  },

  async 'document.download'(context, { partition, path, hash }) {
    const source = context.source(partition);
    if (hash !== undefined && path === undefined)
      return { hash, bytes: (await blobIn(context, source, hash)).size, type: UNKNOWN_TYPE };
    if (hash !== undefined || path === undefined)
      throw new CoslateError('invalid_input', 'Give either "path" or "hash".');
    const id = existingId(source, { path });
    const file = catalogOf(source).facts(id)?.file;
    if (file) return { ...file, bytes: (await blobIn(context, source, file.hash)).size };
    const text = new Text(source, id).get();
    return { hash: sha256(text), bytes: Buffer.byteLength(text), type: 'text/plain; charset=utf-8', text };
  },

  async 'document.copy'(context, { from, partition, path, replaces }) {
    const [original, source] = [context.source(from.partition), context.writable(partition)];
    const id = existingId(original, from);
    const file = catalogOf(original).facts(id)?.file;
    assertReplaces(source, path, replaces);
    if (!file) return { id: createDocument(source, path, new Text(original, id).get()) };
    return { id: (await attach(context, source, path, await blobIn(context, original, file.hash), file.type)).id };
  },
};

export const fileHooks: BlobHooks & SnapshotHooks = {
  *blobsIn(source): Work<NamedBlob[]> {
    const catalog = yield* readingCatalog(source);
    const named: NamedBlob[] = [];
    for (const id of catalog.ids()) {
      const { file, deletion } = catalog.facts(id) ?? {};
      if (file) named.push({ hash: file.hash, deleted: deletion && `${deletion.revision} ${deletion.client}` });
      yield;
    }
    return named;
  },

  *filesIn(source): Work<ListedFile[]> {
    const catalog = yield* readingCatalog(source);
    const files: ListedFile[] = [];
    for (const id of catalog.ids()) {
      const [path, hash] = [catalog.pathOf(id), catalog.facts(id)?.file?.hash];
      if (path !== undefined)
        files.push(hash === undefined ? { path, text: () => new Text(source, id).get() } : { path, hash });
      yield;
    }
    return files;
  },
};
