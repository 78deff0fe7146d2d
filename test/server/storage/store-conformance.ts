import { expect, onTestFinished, test } from 'vitest';
import type { Commit, Page, Store } from '../../../server/storage/store.js';
import { CoslateError } from '../../../shared/base/errors.js';
import { recordsConformance } from './records-conformance.js';
import { batch, commit, newWorkspace, state, storedAnswer, textOf } from './store-samples.js';

/** Storage of one test's own, empty at first. */
export interface Storage {
  /** Opens it, and again after the store was closed. */
  open(): Store | Promise<Store>;
  /** Changes the stored bytes of a stream's entries or full states, behind the back of a closed store. */
  damage(what: 'entries' | 'states', stream: string): void | Promise<void>;
  /** Deletes the rows of one revision from a table, in the same way. */
  lose(what: 'commits' | 'entries' | 'states', revision: number): void | Promise<void>;
}

/** A store may give any kind of Uint8Array, so commits are compared as text. */
const readable = (commits: readonly Commit[]) =>
  commits.map((one) => ({ ...one, entries: one.entries.map((entry) => [entry.stream, textOf(entry)]) }));

async function logOf(store: Store, name = 'job') {
  const log = await store.open(name);
  if (!log) throw new Error(`${name} is missing`);
  return log;
}

/** The tests that every `Store` passes. */
export function storeConformance(newStorage: () => Storage | Promise<Storage>) {
  /** A store that holds the workspace `job`, with one commit. */
  async function begin() {
    const storage = await newStorage();
    let current = await storage.open();
    onTestFinished(() => current.close());
    await current.create(newWorkspace('job'));
    async function reopen(meanwhile?: () => void | Promise<void>) {
      await current.close();
      await meanwhile?.();
      current = await storage.open();
      return current;
    }
    return { storage, store: current, log: await logOf(current), reopen };
  }

  recordsConformance(begin);

  test('lists workspaces by name, each with its latest commit', async () => {
    const { store, log } = await begin();
    await store.create(newWorkspace('another', 'second'));
    await log.append(batch({ commits: [commit(2, { a: 'a2' })] }));

    const createdAt = 1_800_000_000_000;
    expect(await store.list()).toEqual([
      { name: 'another', epoch: 'second', createdAt, head: { revision: 1, id: 'id-1', time: createdAt + 1 } },
      { name: 'job', epoch: 'first', createdAt, head: { revision: 2, id: 'id-2', time: createdAt + 2 } },
    ]);
  });

  test('lists a page after a name, or the names with a prefix, in any case', async () => {
    const { store } = await begin();
    for (const name of ['Job-2', 'job-10', 'job_3', 'Zoo', 'ant']) await store.create(newWorkspace(name));
    const names = async (page: Page) => (await store.list(page)).map(({ name }) => name);

    expect(await names({ limit: 3 })).toEqual(['ant', 'job', 'job-10']);
    expect(await names({ after: 'JOB-10', limit: 9 })).toEqual(['Job-2', 'job_3', 'Zoo']);
    expect(await names({ after: 'gone' })).toHaveLength(5);
    expect(await names({ prefix: 'JOB-' })).toEqual(['job-10', 'Job-2']);
    expect(await names({ prefix: 'job_', after: 'ant' })).toEqual(['job_3']);
  });

  test('a workspace that comes in parts shows only once it is whole', async () => {
    const { store } = await begin();
    async function* earlier() {
      yield { commits: [], states: [state('a', 4)] };
      yield { commits: [commit(4, {}), commit(5, { a: 'a5', b: 'b5' })], states: [] };
      expect([await store.open('loaded'), (await store.list()).length]).toEqual([undefined, 1]);
      yield { commits: [commit(6, { b: 'b6' }, { erases: ['b'] })], states: [] };
    }
    await store.create({ ...newWorkspace('loaded'), start: 4, earlier: earlier(), commits: [commit(7, { a: 'a7' })] });

    const log = await logOf(store, 'loaded');
    const [a, b] = [await log.stream('a', 7), await log.stream('b', 7)];
    expect([a.state?.revision, a.entries.map(textOf), b.entries.map(textOf)]).toEqual([4, ['a5', 'a7'], ['b6']]);
  });

  test('an erasure spares the later full states that came in an earlier part', async () => {
    const { store } = await begin();
    async function* earlier() {
      yield { commits: [], states: [state('a', 2), state('a', 4)] };
      yield { commits: [commit(2, {}, { erases: ['a'] }), commit(4, {})], states: [] };
    }
    await store.create({ ...newWorkspace('loaded'), start: 4, earlier: earlier(), commits: [commit(5, { a: 'a5' })] });

    const log = await logOf(store, 'loaded');
    const [then, now] = [await log.stream('a', 2), await log.stream('a', 5)];
    expect([then.state?.revision, now.state?.revision, now.entries.map(textOf)]).toEqual([2, 4, ['a5']]);
  });

  test('a workspace whose parts break off leaves its name free', async () => {
    const { store } = await begin();
    async function* earlier() {
      yield { commits: [commit(1, { a: 'lost' })], states: [] };
      throw new CoslateError('invalid_data', 'cut short');
    }
    const broken = { ...newWorkspace('loaded'), start: 0, earlier: earlier(), commits: [commit(2, {})] };
    await expect(store.create(broken, storedAnswer('r'))).rejects.toMatchObject({ code: 'invalid_data' });
    expect(await store.storedAnswer('r')).toBeUndefined();
    await store.create(newWorkspace('loaded'));
    expect((await (await logOf(store, 'loaded')).stream('a', 9)).entries.map(textOf)).toEqual(['a1']);
  });

  test('a name is taken in every case, but opens and deletes only as it was written', async () => {
    const { store } = await begin();
    await expect(store.create(newWorkspace('JOB'), storedAnswer('r'))).rejects.toMatchObject({
      code: 'already_exists',
    });
    expect(await store.open('JOB')).toBeUndefined();
    expect(await store.delete('JOB', storedAnswer('r'))).toBeUndefined();
    expect(await store.storedAnswer('r')).toBeUndefined();
    expect(await store.list()).toHaveLength(1);
  });

  test('of ten creators of one name, one succeeds', async () => {
    const { store } = await begin();
    const tries = await Promise.allSettled(
      Array.from({ length: 10 }, (_, n) => store.create(newWorkspace('new', `${n}`))),
    );
    const codes = tries.map((one) => (one.status === 'fulfilled' ? 'created' : one.reason.code));
    expect(codes.toSorted()).toEqual([...Array(9).fill('already_exists'), 'created']);
    expect((await logOf(store, 'new')).workspace.epoch).toBe(`${codes.indexOf('created')}`);
  });

  test('commits, states and stored answers are there after reopening', async () => {
    const { log, reopen } = await begin();
    const commits = [commit(2, { b: 'b2', a: 'a2' }, { operation: 'text.replace' }), commit(3, { a: 'a3' })];
    const kept = storedAnswer('r', { caller: 'writer@1', streams: ['a', 'b'] });
    await log.append({ commits, answers: [kept], states: [state('a', 2)] });

    const again = await logOf(await reopen());
    expect(readable(await again.commits(1, 3))).toEqual(readable(commits));
    expect(await again.storedAnswer('writer@1', 'r')).toEqual(kept);
    expect(await again.storedAnswer('writer@2', 'r')).toBeUndefined();
    const stream = await again.stream('a', 3);
    expect([stream.state && textOf(stream.state), ...stream.entries.map(textOf)]).toEqual(['a at 2', 'a3']);
  });

  test('bytes come back as they were written, whatever their values and size', async () => {
    const { log } = await begin();
    const large = Uint8Array.from({ length: 2 ** 20 }, (_, index) => index % 256);
    for (const [index, bytes] of [large, large.subarray(250, 260), new Uint8Array()].entries()) {
      await log.append(batch({ commits: [commit(2 + index, {}, { entries: [{ stream: 'b', bytes }] })] }));
      const { entries } = await log.stream('b', 2 + index);
      expect(Buffer.from(bytes).equals(entries.at(-1)?.bytes ?? Uint8Array.of(1))).toBe(true);
    }
  });

  test('any id names a stored answer of its own', async () => {
    const { log } = await begin();
    const ids = ['a', 'A', 'a ', "'; --", '%', '😀', 'a\u0000b', 'a\u0000c'];
    await log.append(batch({ answers: ids.map((id) => storedAnswer(id)) }));
    for (const id of ids) expect((await log.storedAnswer('@admin', id))?.id).toBe(id);
  });

  test('a stream is read as of any revision, from the latest state before it', async () => {
    const { log } = await begin();
    const commits = [2, 3, 4, 5].map((revision) => commit(revision, { a: `a${revision}`, A: 'another stream' }));
    await log.append(batch({ commits, states: [state('a', 2), state('a', 4)] }));
    const at = async (revision: number) => {
      const { state, entries } = await log.stream('a', revision);
      return [state?.revision, ...entries.map(textOf)];
    };
    expect(await Promise.all([1, 2, 3, 5].map(at))).toEqual([[undefined, 'a1'], [2], [2, 'a3'], [4, 'a5']]);
    expect(await log.stream('never', 5)).toEqual({ state: undefined, entries: [] });
  });

  test('a state with backlog gives way to the next, and a lasting one stays', async () => {
    const { log } = await begin();
    for (const [revision, backlog] of [
      [2, 0],
      [3, 7],
      [4, 9],
    ] as const) {
      await log.append(batch({ commits: [commit(revision, { a: 'more' })], states: [state('a', revision, backlog)] }));
    }
    expect((await log.stream('a', 3)).state).toMatchObject({ revision: 2, backlog: 0 });
    expect((await log.stream('a', 4)).state).toMatchObject({ revision: 4, backlog: 9 });
  });

  test('commits are read by range, with only the streams that were asked for', async () => {
    const { log } = await begin();
    await log.append(
      batch({ commits: [commit(2, { a: 'a2', b: 'b2' }), commit(3, { a: 'a3' }), commit(4, { b: 'b4' })] }),
    );
    expect(readable(await log.commits(1, 3, ['b']))).toEqual(readable([commit(2, { b: 'b2' }), commit(3, {})]));
    expect(readable(await log.commits(3, 99, []))).toEqual(readable([commit(4, {})]));
    expect(await log.commits(4, 99)).toEqual([]);
  });

  test.each([[[1]], [[3]], [[2, 4]], [[2, 2]]])('a batch with the revisions %j stores nothing', async (revisions) => {
    const { log } = await begin();
    const commits = revisions.map((revision) => commit(revision, { a: 'late' }));
    await expect(log.append({ commits, answers: [storedAnswer('r')], states: [state('a', 1)] })).rejects.toMatchObject({
      code: 'storage_failed',
    });
    expect(await log.commits(1, 9)).toEqual([]);
    expect(await log.storedAnswer('@admin', 'r')).toBeUndefined();
    expect((await log.stream('a', 9)).state).toBeUndefined();
  });

  test('a batch that fails part of the way stores nothing, and the log goes on', async () => {
    const { log } = await begin();
    const twice = [storedAnswer('r'), storedAnswer('r')];
    await expect(log.append(batch({ commits: [commit(2, { a: 'lost' })], answers: twice }))).rejects.toMatchObject({
      code: 'storage_failed',
    });
    await log.append(batch({ commits: [commit(2, { a: 'a2' })] }));
    expect((await log.stream('a', 2)).entries.map(textOf)).toEqual(['a1', 'a2']);
  });

  test('of two writers of one revision, one succeeds', async () => {
    const { store, log } = await begin();
    const tries = await Promise.allSettled(
      [log, await logOf(store)].map((writer) => writer.append(batch({ commits: [commit(2, { a: 'a2' })] }))),
    );
    expect(tries.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
  });

  test('erasing a stream removes its past and the answers about it, and nothing else', async () => {
    const { store, log } = await begin();
    await store.create(newWorkspace('another'));
    await log.append({
      commits: [commit(2, { a: 'a2', b: 'b2' })],
      answers: [storedAnswer('about a', { streams: ['b', 'a'] }), storedAnswer('about b', { streams: ['b'] })],
      states: [state('a', 2)],
    });
    const erasing = commit(3, { a: 'anew' }, { erases: ['a'] });
    await log.append(batch({ commits: [erasing], answers: [storedAnswer('later', { streams: ['a'] })] }));

    expect(readable(await log.commits(0, 3))).toEqual(readable([commit(1, {}), commit(2, { b: 'b2' }), erasing]));
    expect(await log.stream('a', 2)).toEqual({ state: undefined, entries: [] });
    const answers = await Promise.all(['about a', 'about b', 'later'].map((id) => log.storedAnswer('@admin', id)));
    expect(answers.map((kept) => kept?.answer)).toEqual([null, '{"output":{}}', '{"output":{}}']);
    expect((await (await logOf(store, 'another')).stream('a', 1)).entries.map(textOf)).toEqual(['a1']);
  });

  test('a workspace can begin at a late revision, from full states', async () => {
    const { store } = await begin();
    await store.create({ ...newWorkspace('loaded'), commits: [commit(70, { b: 'b70' })], states: [state('a', 70)] });
    const log = await logOf(store, 'loaded');
    await log.append(batch({ commits: [commit(71, { a: 'a71' })] }));
    expect(await log.stream('a', 71)).toMatchObject({ state: { revision: 70 }, entries: [{ revision: 71 }] });
  });

  test('a name that is deleted and used again inherits nothing, and the old log cannot write to it', async () => {
    const { store, log } = await begin();
    await log.append({ commits: [], answers: [storedAnswer('r')], states: [state('a', 1)] });
    expect(await store.delete('job', storedAnswer('deleted'))).toBe('first');
    await store.create(newWorkspace('job', 'second'), storedAnswer('created'));

    for (const late of [batch({ commits: [commit(2, { a: 'late' })] }), batch({ states: [state('a', 1)] })]) {
      await expect(log.append(late)).rejects.toMatchObject({ code: 'not_found' });
    }
    const fresh = await logOf(store);
    expect(await fresh.stream('a', 9)).toMatchObject({ state: undefined, entries: [{ revision: 1 }] });
    expect(await fresh.storedAnswer('@admin', 'r')).toBeUndefined();
    expect(await store.storedAnswer('deleted')).toEqual(storedAnswer('deleted'));
    expect(await store.storedAnswer('created')).toEqual(storedAnswer('created'));
  });

  test('the log of a deleted workspace fails instead of reading as empty', async () => {
    const { store, log } = await begin();
    await store.delete('job');
    await expect(log.stream('a', 1)).rejects.toMatchObject({ code: 'not_found' });
    await expect(log.commits(0, 1)).rejects.toMatchObject({ code: 'not_found' });
  });

  test('a log starts at 0, or at its first commit if states hold what came before', async () => {
    const { store, log } = await begin();
    await store.create({ ...newWorkspace('loaded'), commits: [commit(7, {})], states: [state('a', 7)] });
    expect(await log.start()).toBe(0);
    expect(await (await logOf(store, 'loaded')).start()).toBe(7);
  });

  test('pruning puts the given states in place of the log up to its new start, and keeps some headers', async () => {
    const { store, log, reopen } = await begin();
    await store.create(newWorkspace('another'));
    const commits = [2, 3, 4, 5, 6].map((revision) => commit(revision, { a: `a${revision}` }));
    await log.append(batch({ commits, states: [state('a', 3), state('a', 6, 9)] }));
    await log.prune(4, [2], [state('a', 2, 5), state('a', 4)]);
    await log.append(batch({ states: [state('a', 6)] }));

    const reopened = await reopen();
    const again = await logOf(reopened);
    expect(await again.start()).toBe(4);
    expect(readable(await again.commits(0, 6)).map(({ revision, entries }) => [revision, entries])).toEqual([
      [2, []],
      [4, []],
      [5, [['a', 'a5']]],
      [6, [['a', 'a6']]],
    ]);
    const read = async (revision: number) => {
      const stored = await again.stream('a', revision);
      return [stored.state && textOf(stored.state), ...stored.entries.map(textOf)];
    };
    expect(await read(3)).toEqual(['a at 2']);
    expect(await read(5)).toEqual(['a at 4', 'a5']);
    expect(await read(6)).toEqual(['a at 6']);
    expect((await (await logOf(reopened, 'another')).stream('a', 1)).entries.map(textOf)).toEqual(['a1']);
  });

  test('a list can say how old the first commit after the start is', async () => {
    const { store, log } = await begin();
    const oldest = async () => (await store.list({ withOldest: true }))[0]?.oldest;
    const [second, third] = [2, 3].map((revision) => ({ ...commit(revision, { a: 'a' }), time: 10_000 * revision }));
    await log.append(batch({ commits: [second] }));
    expect(await oldest()).toBe((await log.commits(0, 1))[0]?.time);
    await log.prune(2, [1], [state('a', 2)]);
    expect(await oldest()).toBeUndefined();
    await log.append(batch({ commits: [third] }));
    expect(await oldest()).toBe(30_000);
  });

  test('pruning goes neither back nor beyond the head, nor into a deleted workspace', async () => {
    const { store, log } = await begin();
    await log.append(batch({ commits: [commit(2, { a: 'a2' })] }));
    await log.prune(2, [], [state('a', 2)]);
    await expect(log.prune(1, [], [])).rejects.toMatchObject({ code: 'storage_failed' });
    await expect(log.prune(3, [], [])).rejects.toMatchObject({ code: 'storage_failed' });
    expect((await log.stream('a', 2)).state?.revision).toBe(2);
    await store.delete('job');
    await expect(log.prune(2, [], [])).rejects.toMatchObject({ code: 'not_found' });
    await expect(log.start()).rejects.toMatchObject({ code: 'not_found' });
  });

  test('a stored answer that belongs to no workspace is kept', async () => {
    const { store, reopen } = await begin();
    await store.keep(storedAnswer('refused'));
    expect(await (await reopen()).storedAnswer('refused')).toEqual(storedAnswer('refused'));
  });

  test('old stored answers expire, wherever they are kept', async () => {
    const { store, log } = await begin();
    await log.append(batch({ answers: [storedAnswer('old', { time: 99 }), storedAnswer('new', { time: 100 })] }));
    await store.create(newWorkspace('another'), storedAnswer('created', { time: 99 }));
    await store.expireAnswers(100);
    expect(await log.storedAnswer('@admin', 'old')).toBeUndefined();
    expect(await store.storedAnswer('created')).toBeUndefined();
    expect(await log.storedAnswer('@admin', 'new')).toMatchObject({ id: 'new' });
  });

  test.each([1, 2, 3])('losing entry %i of 3 is an error, never less data', async (lost) => {
    const { storage, log, reopen } = await begin();
    await log.append(batch({ commits: [commit(2, { a: 'a2' }), commit(3, { a: 'a3' }), commit(4, { b: 'b4' })] }));

    const again = await logOf(await reopen(() => storage.lose('entries', lost)));
    const damaged = { code: 'damaged', message: expect.stringContaining(`revision ${lost}`) };
    await expect(again.stream('a', 4)).rejects.toMatchObject(damaged);
    await expect(again.stream('a', lost)).rejects.toMatchObject(damaged);
    await expect(again.commits(0, 4)).rejects.toMatchObject(damaged);
    expect((await again.stream('b', 4)).entries.map(textOf)).toEqual(['b4']);
  });

  test('losing a commit is an error, even the last one', async () => {
    const { storage, log, reopen } = await begin();
    await log.append(batch({ commits: [2, 3, 4].map((revision) => commit(revision, { a: 'more' })) }));

    const holed = await logOf(await reopen(() => storage.lose('commits', 2)));
    await expect(holed.commits(0, 4, [])).rejects.toMatchObject({ code: 'damaged' });
    await expect(holed.commits(0, 2, [])).rejects.toMatchObject({ code: 'damaged' });
    const cut = await logOf(await reopen(() => storage.lose('commits', 4)));
    await expect(cut.stream('a', cut.workspace.head.revision)).rejects.toMatchObject({ code: 'damaged' });
  });

  test('losing the state that stands for a pruned log is an error', async () => {
    const { storage, log, reopen } = await begin();
    await log.append(batch({ commits: [commit(2, { a: 'a2', b: 'b2' }), commit(3, { a: 'a3' })] }));
    await log.prune(2, [], [state('a', 2), state('b', 2)]);

    const again = await logOf(await reopen(() => storage.lose('states', 2)));
    for (const stream of ['a', 'b']) await expect(again.stream(stream, 3)).rejects.toMatchObject({ code: 'damaged' });
  });

  test.each(['entries', 'states'] as const)('damaged %s are reported, without naming the stream', async (what) => {
    const { storage, log, reopen } = await begin();
    const stream = 'team/secret';
    await log.append(
      batch({ commits: [commit(2, { [stream]: 'x' }), commit(3, { [stream]: 'y' })], states: [state(stream, 2)] }),
    );

    const again = await logOf(await reopen(() => storage.damage(what, stream)));
    await expect(again.stream(stream, 3)).rejects.toMatchObject({
      code: 'damaged',
      message: expect.not.stringContaining('secret'),
    });
    expect((await again.stream('a', 3)).entries.map(textOf)).toEqual(['a1']);
  });
}
