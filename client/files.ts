import { type PartitionRef, partitionName } from '../shared/base/name-rule.js';
import { assertSpelling } from '../shared/base/options.js';
import { type GrepOptions, grep } from '../shared/features/documents/grep.js';
import type { GrepMatch } from '../shared/features/documents/grep-operation.js';
import {
  allBytes,
  type DownloadOptions,
  downloadFile,
  type UploadedFile,
  type UploadOptions,
  uploadFile,
} from '../shared/features/documents/transfer.js';
import type { Call } from '../shared/protocol/operations/table.js';
import type { FileContent } from '../shared/protocol/transfer.js';

interface InPartition {
  /** By default, `shared`. */
  readonly partition?: PartitionRef | undefined;
}

const addressOf = (path: string, options: InPartition | undefined) => {
  assertSpelling('A file transfer', options, ['partition']);
  return { path, partition: partitionName(options?.partition ?? 'shared') };
};

/**
 * The documents of one workspace, for the operator.
 * @example await admin.workspace('job').documents.upload('logo.png', bytes, { partition: 'team/design' });
 */
export class AdminDocuments {
  readonly #call: Call;

  /** @internal */
  constructor(call: Call) {
    this.#call = call;
  }

  /** Stores a binary file at a path, in place of any that is there. If it rejects, nothing is stored. */
  async upload(path: string, content: FileContent, options?: UploadOptions & InPartition): Promise<UploadedFile> {
    const { partition: _, ...rest } = options ?? {};
    return uploadFile(this.#call, addressOf(path, options), content, rest);
  }

  /** Fetches a binary file, or a text document as UTF-8. */
  async download(path: string, options?: DownloadOptions & InPartition): Promise<Uint8Array> {
    return allBytes(await this.downloadStream(path, options));
  }

  /** Like `download`, without holding the whole file in memory. */
  async downloadStream(path: string, options?: DownloadOptions & InPartition): Promise<ReadableStream<Uint8Array>> {
    return downloadFile(this.#call, addressOf(path, options), options);
  }

  /** Finds the lines that hold an exact text, or that match a regular expression, by path and line. */
  async grep(pattern: string, options?: GrepOptions & InPartition): Promise<readonly GrepMatch[]> {
    const { partition = 'shared', ...rest } = options ?? {};
    return grep(this.#call, partitionName(partition), pattern, rest);
  }
}
