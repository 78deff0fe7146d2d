import { CoslateError, quote } from '../../shared/base/errors.js';
import { assertStoredQuota } from '../engine/admission/quota.js';
import type { Workspace } from '../engine/workspace.js';
import { everyRecord, isBlob, type StoredBlob, type StoredRecord } from '../storage/records.js';
import type { Context } from './context.js';

/** Postgres indexes no longer key. */
const RECORD_KEY_BYTES = 2000;

/** A partition may serve a blob only if it has this record. Only an upload or a copy makes one. */
export const BLOB_PREFIX = 'blob/';

export const isRecordKey = (key: string): boolean => key.isWellFormed() && Buffer.byteLength(key) <= RECORD_KEY_BYTES;

const compareKeys = (a: string, b: string): number => Buffer.from(a).compare(Buffer.from(b));

interface Listed {
  readonly key: string;
  readonly content: Uint8Array;
}

interface ListOptions {
  readonly prefix?: string | undefined;
  /** Only keys after this one. */
  readonly after?: string | undefined;
  /** A revision that is stored. By default, the open commit. */
  readonly at?: number | undefined;
  /** How many to read at first, for a caller that is likely to stop early. */
  readonly rows?: number | undefined;
}

/**
 * A partition's content outside Yjs: bytes by key, which no replica gets and no memory holds. Writes are part of the
 * open commit, and reads see them. A feature begins its keys with its own name and a slash.
 */
export class Records {
  readonly #workspace: Workspace;
  readonly #partition: string;

  constructor(workspace: Workspace, partition: string) {
    this.#workspace = workspace;
    this.#partition = partition;
  }

  /** The earlier version stays for reads of the past, until that is pruned or purged. */
  put(key: string, content: Uint8Array): void {
    this.#write(key, content);
  }

  delete(key: string): void {
    this.#write(key, undefined);
  }

  /** Erases, with their past, the records whose keys start with a prefix. No prefix that is erased may lie in another. */
  async erase(prefix: string): Promise<void> {
    const { log, contents } = this.#workspace;
    contents.records.erasePrefix(this.#partition, prefix, await log.recordBytes(this.#partition, prefix));
  }

  /** Erases, with its past, a record that has never had any bytes, such as an entry of an index. */
  eraseEmpty(key: string): void {
    this.#workspace.contents.records.erase(this.#partition, { kind: 'erase key', key });
  }

  /** With `at`, as of a revision that is stored. */
  async get(key: string, at?: number): Promise<Uint8Array | undefined> {
    const content = await this.#content(key, at);
    return content && !isBlob(content) ? content : undefined;
  }

  /** In the order of their keys in UTF-8, read a page at a time. */
  async *list({ prefix = '', after, at, rows }: ListOptions = {}): AsyncGenerator<Listed> {
    const { log, contents } = this.#workspace;
    const stream = this.#partition;
    const unstored = at === undefined ? contents.records.unstored(stream) : undefined;
    const added: Listed[] = [];
    for (const [key, content] of unstored?.contents ?? []) {
      const inRange = key.startsWith(prefix) && (after === undefined || compareKeys(key, after) > 0);
      if (inRange && content && !isBlob(content)) added.push({ key, content });
    }
    added.sort((a, b) => compareKeys(b.key, a.key));
    const range = {
      stream,
      prefix,
      rows,
      at: at ?? contents.head.revision,
      after: after === undefined ? after : { key: after },
    };
    for await (const { key, content } of everyRecord(log, range)) {
      for (let next = added.at(-1); next && compareKeys(next.key, key) < 0; next = added.at(-1))
        yield* added.splice(-1);
      if (!unstored?.hides(key) && !isBlob(content)) yield { key, content };
    }
    yield* added.reverse();
  }

  /** The blob with a hash, if this partition has been given it. It tells nothing of what others have. */
  async blob(hash: string): Promise<StoredBlob | undefined> {
    const content = await this.#content(BLOB_PREFIX + hash);
    return content && isBlob(content) ? content : undefined;
  }

  /** Gives the partition a blob that the caller has sent whole, or may read elsewhere. */
  async addBlob(blob: StoredBlob): Promise<void> {
    if (!(await this.blob(blob.hash))) this.#write(BLOB_PREFIX + blob.hash, { hash: blob.hash, size: blob.size });
  }

  #write(key: string, content: StoredRecord['content'] | undefined): void {
    if (!isRecordKey(key))
      throw new CoslateError(
        'invalid_input',
        `${quote(key)} is too long to store, or is not valid Unicode. Change it.`,
      );
    const { contents, environment } = this.#workspace;
    contents.records.write(this.#partition, key, content);
    if (content) assertStoredQuota(contents.directory, this.#partition, environment.limits);
  }

  async #content(key: string, at?: number): Promise<StoredRecord['content'] | undefined> {
    if (!isRecordKey(key)) return undefined;
    const { log, contents } = this.#workspace;
    const unstored = at === undefined ? contents.records.unstored(this.#partition, key) : undefined;
    if (unstored?.hides(key)) return unstored.contents.get(key);
    return (await log.record(this.#partition, key, at ?? contents.head.revision))?.content;
  }
}

/** A partition's records, with the server's own rights. The handler answers for what the caller learns from them. */
export function recordsOf({ workspace }: Context<Workspace>, partition: string): Records {
  return new Records(workspace, workspace.contents.document(partition).name);
}
