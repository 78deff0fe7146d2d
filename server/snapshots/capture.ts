import { checkpointsIn } from '../../shared/history/checkpoints.js';
import { Article } from '../../shared/workflow/article/article.js';
import { Context } from '../operations/context.js';
import {
  ARTICLE_FILE,
  DIRECTORY_FILE,
  encodeJson,
  type Manifest,
  partitionFile,
  type SnapshotFiles,
} from '../storage/snapshot/manifest.js';
import { ADMIN_CALLER } from '../workspace/access.js';
import type { Place } from '../workspace/workspace.js';
import { isPublic, keptRows } from './directory.js';

/** A snapshot without its history and manifest. */
export interface Capture {
  readonly about: Omit<Manifest, 'files' | 'history' | 'scheduled'>;
  readonly files: SnapshotFiles;
  /** The generation of each partition in it. */
  readonly partitions: ReadonlyMap<string, number>;
  /** The revisions that checkpoints name. */
  readonly checkpoints: readonly number[];
}

/** It is synchronous, so in the loop it sees one revision. */
export function capture(place: Place, withPrivate: boolean): Capture {
  const { name, epoch, contents } = place;
  const context = new Context(place, ADMIN_CALLER);
  const files = new Map<string, Uint8Array>([
    [ARTICLE_FILE, Buffer.from(new Article(context.article).toMarkdown())],
    [DIRECTORY_FILE, encodeJson(keptRows(contents.directory.encode(), withPrivate))],
  ]);
  const partitions = new Map<string, number>();
  for (const [partition, { generation }] of contents.directory.partitions.entries()) {
    if (!withPrivate && !isPublic(partition)) continue;
    partitions.set(partition, generation);
    files.set(partitionFile(partition, 'yjs'), contents.document(partition).encode());
    files.set(partitionFile(partition, 'json'), encodeJson(context.partition(partition).toJSON()));
  }
  const takenAt = new Date(context.now).toISOString();
  const about = { workspace: name, epoch, revision: contents.head.revision, takenAt, private: withPrivate };
  const checkpoints = Object.values(checkpointsIn(context.ledger).toJSON()).map(({ revision }) => revision);
  return { about, files, partitions, checkpoints };
}
