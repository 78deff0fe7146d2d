import { createHash } from 'node:crypto';
import pLimit, { type LimitFunction } from 'p-limit';
import { ADMIN } from '../../shared/base/names.js';
import { sleep } from '../../shared/base/runtime.js';
import type { Answer, Request } from '../../shared/protocol/messages.js';
import { assertFileSize } from '../../shared/protocol/transfer.js';
import { collecting } from '../base/collecting.js';
import { accountOf } from '../base/rates.js';
import { assertReadable, assertWritable, authenticate, type Credential } from '../engine/admission/access.js';
import type { Registry } from '../engine/registry.js';
import { BLOB_PART_BYTES, type Release, type StoredBlob } from '../storage/records.js';
import { fileIn, fileOf, Spool } from '../storage/snapshot/source.js';
import { RECEIVED } from './context.js';
import type { Dispatcher } from './dispatcher.js';

/** How many large uploads of one member may wait in temporary files. The server does not read the others meanwhile. */
const SPOOLS_PER_MEMBER = 16;
/** How many large uploads go to the store at once. On Postgres each takes a connection from the commits' pool. */
const STORED_AT_ONCE = 2;

export interface Upload {
  readonly workspace: string;
  readonly credential: Credential;
  readonly partition: string;
  /** The size that the sender has announced, if it has. */
  readonly size?: number | undefined;
  readonly chunks: AsyncIterable<Uint8Array>;
  /** The operation that is to name the bytes. */
  request(hash: string): Request;
}

/**
 * Takes in files. Nothing reaches the store until the last byte has arrived, and the store keeps the bytes only if the
 * operation is committed. So an upload that is cut, refused or killed leaves nothing.
 */
export class Uploads {
  readonly #registry: Registry;
  readonly #dispatcher: Dispatcher;
  readonly #storing = pLimit(STORED_AT_ONCE);
  readonly #spooling = new Map<string, { readonly turns: LimitFunction; users: number }>();

  constructor(registry: Registry, dispatcher: Dispatcher) {
    this.#registry = registry;
    this.#dispatcher = dispatcher;
  }

  /** Bytes are read only from a caller who may write the partition. The operation checks that again. */
  async answer(upload: Upload): Promise<Answer> {
    const { credential, partition } = upload;
    const { limits, runtime } = this.#registry.environment;
    const known = await this.#registry.get(upload.workspace);
    const caller = await known.read(() => {
      const member = authenticate(known.contents.directory, credential, runtime.now());
      assertReadable(known.contents.directory, member, partition);
      assertWritable(member, partition);
      return member;
    });
    assertFileSize(upload.size ?? 0, limits.fileBytes);
    const { blob, release } = await this.#receive(upload, accountOf(known, caller.name));
    try {
      const request = { ...upload.request(blob.hash), [RECEIVED]: blob };
      return await this.#dispatcher.answer(await this.#registry.get(upload.workspace), credential, request);
    } finally {
      await release();
    }
  }

  async #receive({ chunks, credential }: Upload, account: string): Promise<{ blob: StoredBlob; release: Release }> {
    const { store, environment } = this.#registry;
    const { limits, runtime, rates } = environment;
    const hash = createHash('sha256');
    let size = 0;
    /** A stream cannot be sent again, so a member who is over a rate is slowed and not refused. */
    async function spend(requests: number, bytes: number): Promise<void> {
      const waitMs = credential === ADMIN ? 0 : rates?.spend(account, requests, 0, bytes);
      if (waitMs) await sleep(runtime, waitMs);
    }
    async function* counted(): AsyncGenerator<Uint8Array> {
      await spend(1, 0);
      for await (const chunk of chunks) {
        size += chunk.length;
        assertFileSize(size, limits.fileBytes);
        hash.update(chunk);
        yield chunk;
        await spend(0, chunk.length);
      }
    }
    async function hold(bytes: AsyncIterable<Uint8Array>): Promise<{ blob: StoredBlob; release: Release }> {
      const blob = { hash: hash.digest('hex'), size };
      return { blob, release: await store.hold(blob, bytes) };
    }

    const arriving = counted();
    const start: Uint8Array[] = [];
    while (size <= BLOB_PART_BYTES) {
      const next = await arriving.next();
      if (next.done) return hold(fileOf(Buffer.concat(start)).read());
      start.push(next.value);
    }
    return this.#inTurn(account, async () => {
      const spool = await Spool.open();
      try {
        await spool.add({ path: '', bytes: Buffer.concat(start.splice(0)) });
        for await (const bytes of collecting(arriving)) await spool.add({ path: '', bytes });
        return await this.#storing(() => hold(fileIn(spool.source, '').read()));
      } finally {
        await spool.close();
      }
    });
  }

  async #inTurn<T>(account: string, work: () => Promise<T>): Promise<T> {
    const queue = this.#spooling.get(account) ?? { turns: pLimit(SPOOLS_PER_MEMBER), users: 0 };
    this.#spooling.set(account, queue);
    queue.users++;
    try {
      return await queue.turns(work);
    } finally {
      if (--queue.users === 0) this.#spooling.delete(account);
    }
  }
}
