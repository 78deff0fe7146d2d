import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { termsOf } from '../../../server/search/terms.js';
import type { NewPassage, Passage, SearchIndex } from '../../../server/storage/search-index.js';

const SHARD = 'e1/aa-1';

function passage(item: string, text: string, rest: Partial<Passage> = {}): NewPassage {
  const whole = { kind: 'note' as const, id: item, text, author: 'ann', tags: [], ...rest };
  return { item, hash: `hash of ${text.length} ${termsOf(text)[0]}`, passage: whole, terms: termsOf(text) };
}

/** What every search index must do. `storage` gives a function that opens one test's own index, empty at first. */
export function checkSearchIndex(storage: () => () => SearchIndex | Promise<SearchIndex>) {
  async function start() {
    const open = storage();
    const index = await open();
    onTestFinished(() => index.close());
    /** Adds passages and gives their ids. */
    const add = async (shard: string, ...passages: NewPassage[]) => {
      await index.update(shard, await index.summary(shard), { add: passages, remove: [], mark: 'so far' });
      const held = await index.held(
        shard,
        passages.map(({ item }) => item),
      );
      return held.map(({ id }) => id).sort((a, b) => a - b);
    };
    const embed = async (model: string, vectors: Record<string, number[] | undefined>) => {
      const passages = await index.unembedded(SHARD, model, 10_000);
      const made = passages.flatMap(({ id, hash, text }) =>
        text in vectors ? { id, hash, vector: vectors[text] && Float32Array.from(vectors[text]) } : [],
      );
      await index.putVectors(SHARD, model, made);
    };
    const nearest = async (model: string, vector: number[], filter = {}, limit = 10) =>
      (await index.nearest(SHARD, model, Float32Array.from(vector), filter, limit)).map(({ id }) => id);
    const matches = async (term: string, filter = {}) =>
      (await index.postings(SHARD, term, filter)).matches.toSorted((a, b) => a[0] - b[0]);
    return { open, index, add, embed, nearest, matches };
  }

  test('a missing shard reads as empty, and reading does not make it', async () => {
    const { index, nearest } = await start();
    expect(await index.summary(SHARD)).toBeUndefined();
    expect(await index.items(SHARD, '')).toEqual([]);
    expect(await index.held(SHARD, ['a'])).toEqual([]);
    expect(await index.postings(SHARD, 'tide', {})).toEqual({ passages: 0, matches: [] });
    expect(await index.read(SHARD, [1])).toEqual(new Map());
    expect(await index.unembedded(SHARD, 'm', 5)).toEqual([]);
    expect(await index.countUnembedded(SHARD, 'm')).toBe(0);
    expect(await nearest('m', [1])).toEqual([]);
    await index.putVectors(SHARD, 'm', [{ id: 1, hash: 'h', vector: Float32Array.of(1) }]);
    await index.drop([SHARD]);
    expect(await index.shards('')).toEqual([]);
  });

  test('postings and totals are those of one shard', async () => {
    const { index, add, matches } = await start();
    const [a, b] = await add(SHARD, passage('a', 'tide tide moon'), passage('b', 'tide'), passage('c', 'boat'));
    await add('e1/bb-1', passage('a', 'tide pool'));
    expect(await matches('tide')).toEqual([
      [a, 2, 3],
      [b, 1, 1],
    ]);
    expect(await index.summary(SHARD)).toMatchObject({ passages: 3, terms: 5, mark: 'so far' });
  });

  test('terms, items and passages are kept exactly', async () => {
    const { index, add, matches } = await start();
    const odd = passage('note:\u0000"\'%\\😀', 'C++ c# c 東京 😀 हिन्दी \u0000 end', {
      tags: ['a"b'],
      source: 's',
      time: 5,
    });
    const [id = 0] = await add(SHARD, odd);
    for (const term of odd.terms) expect(await matches(term), term).toEqual([[id, 1, odd.terms.length]]);
    expect(await index.items(SHARD, '')).toEqual([odd.item]);
    expect(await index.items(SHARD, odd.item)).toEqual([]);
    expect(await index.read(SHARD, [id, id + 1])).toEqual(new Map([[id, odd.passage]]));
  });

  test('a filter knows metadata, threads, expiry and what is superseded', async () => {
    const { add, embed, nearest, matches } = await start();
    const [plain, expiring, old, turn] = await add(
      SHARD,
      passage('a', 'tide', { metadata: { user: 'a\u0000', age: 1 } }),
      passage('b', 'tide', { expiresAt: 2e12 + 0.5 }),
      passage('c', 'tide', { supersededBy: 'a' }),
      passage('d', 'tide', { kind: 'turn', thread: 't\u0000' }),
    );
    await embed('m', { tide: [1, 0] });
    for (const [filter, ids] of [
      [{ now: 2e12, thread: 't\u0000' }, [plain, expiring, turn]],
      [{ now: 2e12 + 1, superseded: true }, [plain, old, turn]],
      [{ thread: 't' }, [plain, expiring]],
      [{ metadata: { age: 1 } }, [plain]],
      [{ metadata: { age: '1' } }, []],
    ] as const) {
      expect((await matches('tide', filter)).map(([id]) => id)).toEqual(ids);
      expect(await nearest('m', [1, 0], filter)).toEqual(ids.toReversed());
    }
  });

  test('a filter picks matches, and leaves the count of holders alone', async () => {
    const { index, add, embed, nearest, matches } = await start();
    const [both, one, draft] = await add(
      SHARD,
      passage('a', 'tide', { tags: ['x', 'y'] }),
      passage('b', 'tide', { tags: ['x'] }),
      passage('c', 'tide', { kind: 'draft' }),
    );
    await embed('m', { tide: [1, 0] });
    for (const [filter, ids] of [
      [{ tags: ['x', 'y'] }, [both]],
      [{ tags: ['x'] }, [both, one]],
      [{ tags: ['X'] }, []],
      [{ tags: [] }, [both, one, draft]],
      [{ kinds: ['draft'] }, [draft]],
      [{ kinds: [] }, []],
    ] as const) {
      expect((await matches('tide', filter)).map(([id]) => id)).toEqual(ids);
      expect(await nearest('m', [1, 0], filter)).toEqual(ids.toReversed());
      expect((await index.postings(SHARD, 'tide', filter)).passages).toBe(3);
    }
  });

  test('of two writers that saw one stamp, one wins and the other changes nothing', async () => {
    const { index } = await start();
    for (const round of [1, 2]) {
      const seen = await index.summary(SHARD);
      const stamps = await Promise.all(
        ['a', 'b'].map((item) =>
          index.update(SHARD, seen, { add: [passage(item + round, 'tide')], remove: [], mark: 'so far' }),
        ),
      );
      expect(stamps.filter(Boolean)).toHaveLength(1);
      expect(await index.summary(SHARD)).toMatchObject({ ...stamps.find(Boolean), passages: round });
    }
  });

  test('a removed passage is gone from every answer, and its id is not used again', async () => {
    const { index, add, embed, nearest, matches } = await start();
    const [kept = 0, gone = 0] = await add(SHARD, passage('a', 'tide'), passage('b', 'tide moon'));
    await embed('m', { tide: [1, 0], 'tide moon': [1, 1] });
    await index.update(SHARD, await index.summary(SHARD), { add: [], remove: [gone, gone], mark: 'so far' });
    expect(await index.postings(SHARD, 'moon', {})).toEqual({ passages: 0, matches: [] });
    expect(await matches('tide')).toEqual([[kept, 1, 1]]);
    expect(await nearest('m', [1, 1])).toEqual([kept]);
    expect(await index.summary(SHARD)).toMatchObject({ passages: 1, terms: 1 });
    expect((await add(SHARD, passage('c', 'boat')))[0]).toBeGreaterThan(gone);
  });

  test('a dropped shard is gone, and a stamp from before does not bring it back', async () => {
    const { index, add } = await start();
    for (const shard of [SHARD, 'e1/bb-1', 'e2/aa-1']) await add(shard, passage('a', 'tide'));
    const seen = await index.summary(SHARD);
    await index.drop(await index.shards('e1/aa-'));
    expect(
      await index.update(SHARD, seen, { add: [passage('b', 'moon')], remove: [], mark: 'so far' }),
    ).toBeUndefined();
    expect((await index.shards('')).sort()).toEqual(['e1/bb-1', 'e2/aa-1']);
    expect(await index.shards('e1/')).toEqual(['e1/bb-1']);
    await add(SHARD, passage('b', 'moon'));
    expect((await index.summary(SHARD))?.birth).not.toBe(seen?.birth);
  });

  test('vectors of different models and sizes never meet', async () => {
    const { index, add, embed, nearest } = await start();
    const [a = 0, b, c] = await add(SHARD, passage('a', 'tide'), passage('b', 'moon'), passage('c', 'refused'));
    expect(await index.unembedded(SHARD, 'old', 1)).toMatchObject([{ id: c, text: 'refused' }]);
    expect(await index.countUnembedded(SHARD, 'old')).toBe(3);
    await embed('old', { tide: [3, 4], moon: [0, 1], refused: undefined });
    expect(await index.countUnembedded(SHARD, 'old')).toBe(0);
    expect(await index.nearest(SHARD, 'old', Float32Array.of(0, 2), {}, 5)).toEqual([
      { id: b, score: expect.closeTo(1, 3) },
      { id: a, score: expect.closeTo(0.8, 3) },
    ]);
    await embed('new', { moon: [1, 0, 0] });
    await index.putVectors(SHARD, 'new', [{ id: a, hash: 'of another passage', vector: Float32Array.of(1, 0, 0) }]);
    expect(await nearest('new', [1, 0, 0])).toEqual([b]);
    expect(await index.countUnembedded(SHARD, 'new')).toBe(2);
  });

  test('batches give each passage that a model has not seen once, whichever models saw it before', async () => {
    const { index, add, embed } = await start();
    const seenBy = fc.sample(fc.constantFrom('', 'a', 'b', 'm', 'y', 'z'), { seed: 7, numRuns: 100 });
    const ids = await add(SHARD, ...seenBy.map((_, at) => passage(`n${at}`, `n${at}`)));
    for (const model of 'abmyz')
      await embed(model, Object.fromEntries(seenBy.flatMap((by, at) => (by === model ? [[`n${at}`, [1]]] : []))));

    const due = new Set(ids.filter((_, at) => seenBy[at] !== 'm'));
    while (due.size > 0) {
      expect(await index.countUnembedded(SHARD, 'm')).toBe(due.size);
      const batch = await index.unembedded(SHARD, 'm', 7);
      expect(batch).toHaveLength(Math.min(7, due.size));
      for (const { id } of batch) expect(due.delete(id)).toBe(true);
      await index.putVectors(
        SHARD,
        'm',
        batch.map(({ id, hash }) => ({ id, hash, vector: Float32Array.of(1) })),
      );
    }
    expect(await index.unembedded(SHARD, 'm', 7)).toEqual([]);
  });

  test('batches follow what is added, removed and embedded between them', async () => {
    const { index, add } = await start();
    const ids = await add(SHARD, ...Array.from({ length: 40 }, (_, at) => passage(`n${at}`, `n${at}`)));
    const next = async () => (await index.unembedded(SHARD, 'm', 3)).map(({ id }) => id);
    const finish = async (...done: number[]) => {
      const held = await index.held(SHARD, await index.items(SHARD, ''));
      const made = held.flatMap(({ id, hash }) => (done.includes(id) ? { id, hash, vector: Float32Array.of(1) } : []));
      await index.putVectors(SHARD, 'm', made);
    };
    expect(await next()).toEqual([ids[39], ids[38], ids[37]]);
    // A batch that was not embedded comes again, behind what is newer.
    const [late] = await add(SHARD, passage('late', 'late'));
    expect(await next()).toEqual([late, ids[39], ids[38]]);
    await finish(late, ...ids.slice(20, 39));
    await index.update(SHARD, await index.summary(SHARD), { add: [], remove: ids.slice(2, 20), mark: 'so far' });
    expect(await next()).toEqual([ids[39], ids[1], ids[0]]);
    await finish(...ids);
    expect(await next()).toEqual([]);
    expect(await index.countUnembedded(SHARD, 'm')).toBe(0);
  });

  test('the nearest few are the start of the whole ranking, among ties and passages that are filtered out', async () => {
    const { add, embed, nearest } = await start();
    const vector = fc.array(fc.integer({ min: 1, max: 6 }), { minLength: 3, maxLength: 3 });
    const vectors = fc.sample(vector, { seed: 7, numRuns: 2500 });
    await add(SHARD, ...vectors.map((_, at) => passage(`n${at}`, `n${at}`, { tags: at % 3 ? [] : ['third'] })));
    await embed('m', Object.fromEntries(vectors.map((vector, at) => [`n${at}`, vector])));

    const search = fc.tuple(vector, fc.constantFrom({}, { tags: ['third'] }), fc.integer({ min: 1, max: 60 }));
    for (const [query, filter, limit] of fc.sample(search, { seed: 8, numRuns: 20 })) {
      const all = await nearest('m', query, filter, vectors.length);
      expect(await nearest('m', query, filter, limit)).toEqual(all.slice(0, limit));
    }
  });

  test('a large shard is listed and searched whole, also after it is opened again', async () => {
    const { open, index, add, embed } = await start();
    const texts = Array.from({ length: 2500 }, (_, at) => `n${at}`);
    const ids = await add(SHARD, ...texts.map((text) => passage(text, text)));
    await embed('m', Object.fromEntries(texts.map((text, at) => [text, [1, at === 3 ? 0 : at === 2400 ? 0.5 : 9]])));
    await index.close();

    const again = await open();
    onTestFinished(() => again.close());
    const items: string[] = [];
    for (
      let page = await again.items(SHARD, '');
      page.length > 0;
      page = await again.items(SHARD, items.at(-1) ?? '')
    ) {
      items.push(...page);
    }
    expect(items.sort()).toEqual(texts.sort());
    expect(await again.nearest(SHARD, 'm', Float32Array.of(1, 0), {}, 2)).toMatchObject([
      { id: ids[3] },
      { id: ids[2400] },
    ]);
  });
}
