import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { BLOB_PART_BYTES, everyRecord, readBlob } from '../../../server/storage/records.js';
import type { Log, Store } from '../../../server/storage/store.js';
import { batch, bytesOf, commit, newWorkspace } from './store-samples.js';

const put = (key: string, content, stream = 'a') => ({
  kind: 'put',
  stream,
  key,
  until: null,
  content: typeof content === 'string' ? bytesOf(content) : content,
});
const change = (kind: string, key?: string, stream = 'a') => ({ kind, stream, key });

/** Each list of changes is one commit, and all are one batch. */
function append(log: Log, first: number, ...changes: object[][]) {
  const records = changes.flatMap((some, index) => some.map((one) => ({ ...one, revision: first + index })));
  const cleaned = records.map(({ key, ...rest }) => (key === undefined ? rest : { ...rest, key }));
  return log.append(batch({ commits: changes.map((_, index) => commit(first + index, { a: 'x' })), records: cleaned }));
}

const textOf = (record) => record && Buffer.from(record.content).toString();

async function listed(log: Log, range = {}) {
  const found: string[] = [];
  for await (const one of everyRecord(log, { stream: 'a', ...range })) found.push(`${one.key}=${textOf(one)}`);
  return found;
}

function sample(size: number, seed = 'tide') {
  const bytes = createHash('shake256', { outputLength: size }).update(seed).digest();
  const blob = { hash: createHash('sha256').update(bytes).digest('hex'), size };
  async function* chunks() {
    for (let at = 0; at < size; at += 70_001) yield bytes.subarray(at, at + 70_001);
  }
  return { bytes, blob, chunks };
}

async function read(log: Log, blob) {
  const parts: Uint8Array[] = [];
  for await (const part of readBlob(log, blob)) parts.push(part);
  return Buffer.concat(parts);
}

type Begin = () => Promise<{ store: Store; log: Log; reopen(): Promise<Store> }>;

/** The tests of records and blobs that every `Store` passes. `begin` gives the workspace `job` at revision 1. */
export function recordsConformance(begin: Begin) {
  test('a record is read as of any revision, after a restart too', async () => {
    const { log, reopen } = await begin();
    await append(log, 2, [put('k', 'one'), put('k', 'other', 'b')], [put('k', '')], [change('end', 'k')]);
    await append(log, 5, [put('k', 'four')], [change('end', 'none')]);

    const again = await (await reopen()).open('job');
    const versions = await Promise.all([1, 2, 3, 4, 5, 6].map((at) => again.record('a', 'k', at)));
    expect(versions.map(textOf)).toEqual([undefined, 'one', '', undefined, 'four', 'four']);
    expect(await listed(again)).toEqual(['k=one', 'k=', 'k=four']);
    expect([await listed(again, { at: 2 }), await listed(again, { at: 4 })]).toEqual([['k=one'], []]);
    expect(await Promise.all(['a', 'b', 'c'].map((stream) => again.recordBytes(stream)))).toEqual([7, 5, 0]);
  });

  test('records are listed in pages by their keys in UTF-8, which may hold any character', async () => {
    const { log } = await begin();
    const odd = ['n/\0', "n/'%_\\", 'n/\uffff', 'n/😀'];
    const many = Array.from({ length: 600 }, (_, index) => `m/${`${index}`.padStart(3, '0')}`);
    await append(
      log,
      2,
      [...many, ...odd, 'n', 'n0'].reverse().map((key) => put(key, 'v')),
    );

    const shown = (keys: string[]) => keys.map((key) => `${key}=v`);
    expect(await listed(log, { prefix: 'm/' })).toEqual(shown(many));
    expect(await listed(log, { prefix: 'n/', after: { key: 'a' } })).toEqual(shown(odd));
    expect(await listed(log, { prefix: 'm/', after: { key: 'm/597' } })).toEqual(shown(many.slice(598)));
    expect((await log.records({ stream: 'a' })).length).toBeLessThan(600);
  });

  test('records are stored with their commits or not at all', async () => {
    const { log } = await begin();
    await expect(append(log, 3, [put('k', 'after a gap')])).rejects.toMatchObject({ code: 'storage_failed' });
    await expect(append(log, 2, [put('k', 'v'), put('b', sample(5).blob)])).rejects.toMatchObject({
      code: 'not_found',
    });
    expect([await listed(log), await log.commits(1, 9)]).toEqual([[], []]);
  });

  test('erasing takes a key, the past or all of one stream, and spares what the same commit wrote', async () => {
    const { log } = await begin();
    await append(log, 2, [put('x', '1'), put('y', '1'), put('z', '1'), put('x', 'kept', 'b')], [put('x', '2')]);
    await append(log, 4, [change('erase key', 'z'), change('end', 'y'), change('erase past')]);
    expect(await listed(log)).toEqual(['x=2']);
    await append(log, 5, [change('erase all'), put('w', 'new')]);
    expect([await listed(log), await listed(log, { stream: 'b' })]).toEqual([['w=new'], ['x=kept']]);
    expect([await log.record('a', 'x', 5), await log.recordBytes('a')]).toEqual([undefined, 3]);
  });

  test('erasing a prefix takes every version of its keys, in however many steps, and no other key', async () => {
    const { log } = await begin();
    const many = Array.from({ length: 2500 }, (_, index) => put(`m/${index}`, 'old'));
    await append(log, 2, [...many, put('m', 'a'), put('m0', 'b'), put('m/1', 'c', 'b')], [put('m/1', 'new')]);
    expect([await log.recordBytes('a', 'm/'), (await log.records({ stream: 'a', rows: 2 })).length]).toEqual([7503, 2]);
    await append(log, 4, [{ ...change('erase prefix'), prefix: 'm/' }, put('m/999', 'kept')]);
    expect(await listed(log, { rows: 1 })).toEqual(['m=a', 'm/999=kept', 'm0=b']);
    expect(await listed(log, { stream: 'b' })).toEqual(['m/1=c']);
    await append(log, 5, [change('erase key', 'm'), change('erase key', 'm0'), change('erase key', 'm/999', 'b')]);
    expect(await listed(log)).toEqual(['m/999=kept']);
  });

  test('a prune drops the versions that ended before it, but for those of a kept revision', async () => {
    const { log } = await begin();
    await append(log, 2, ...['2', '3', '4', '5', '6'].map((text) => [put('k', text)]));
    await log.prune(5, [3], []);
    expect(await listed(log)).toEqual(['k=3', 'k=5', 'k=6']);
  });

  test.each([0, 1, BLOB_PART_BYTES, 2 * BLOB_PART_BYTES + 1])('a blob of %i bytes comes back whole', async (size) => {
    const { store, log, reopen } = await begin();
    const { bytes, blob, chunks } = sample(size);
    const release = await store.hold(blob, chunks());
    await append(log, 2, [put('b', blob)]);
    await release();

    const again = await (await reopen()).open('job');
    expect((await again.record('a', 'b', 2))?.content).toEqual(blob);
    expect([(await read(again, blob)).equals(bytes), await again.recordBytes('a')]).toEqual([true, size]);
  });

  test('a blob stays until the last record of any workspace has gone', async () => {
    const { store, log } = await begin();
    const { bytes, blob, chunks } = sample(BLOB_PART_BYTES + 9);
    const releases = await Promise.all([store.hold(blob, chunks()), store.hold(blob, chunks())]);
    await releases[0]();
    await append(log, 2, [put('b', blob)]);
    await releases[1]();
    async function* earlier() {
      yield { commits: [], states: [], records: [{ ...put('b', blob), revision: 1 }] };
    }
    await store.create({ ...newWorkspace('fork', 'second'), start: 0, earlier: earlier() });
    await append(log, 3, [change('erase key', 'b')]);

    const fork = await store.open('fork');
    expect((await read(fork, blob)).equals(bytes)).toBe(true);
    await store.delete('fork');
    await expect(fork.record('a', 'b', 1)).rejects.toMatchObject({ code: 'not_found' });
    await expect(read(log, blob)).rejects.toMatchObject({ code: 'not_found' });
    await expect(append(log, 4, [put('b', blob)])).rejects.toMatchObject({ code: 'not_found' });
  });

  test('a blob that broke off, or that no record came to name, cannot be named later', async () => {
    const { store, log } = await begin();
    const [cut, unused] = [sample(3 * BLOB_PART_BYTES), sample(9)];
    async function* breaking() {
      yield cut.bytes.subarray(0, 2 * BLOB_PART_BYTES);
      throw new Error('cut');
    }
    await expect(store.hold(cut.blob, breaking())).rejects.toThrow('cut');
    await (await store.hold(unused.blob, unused.chunks()))();
    for (const { blob } of [cut, unused])
      await expect(append(log, 2, [put('b', blob)])).rejects.toMatchObject({ code: 'not_found' });
  });
}
