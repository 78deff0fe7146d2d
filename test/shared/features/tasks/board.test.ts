import * as prng from 'lib0/prng';
import { expect, test, vi } from 'vitest';
import * as Y from 'yjs';
import { DEFAULT_LIMITS } from '../../../../shared/base/limits.js';
import { Board } from '../../../../shared/features/tasks/board.js';
import { isFinished, TASK_STATUSES } from '../../../../shared/features/tasks/lifecycle.js';
import { byRank, Ranked } from '../../../../shared/features/tasks/ranked.js';
import { PROGRESS, type Progress, SPECS, type Spec, UNTOUCHED } from '../../../../shared/features/tasks/records.js';
import { eraseKeys, ValueMap } from '../../../../shared/state/map.js';
import type { Source } from '../../../../shared/state/source.js';

function ledger() {
  const doc = new Y.Doc();
  const write: Source['write'] = (_, change) => doc.transact(change);
  // The index and a map's writes use no more of a source.
  const source = { name: 'ledger', doc, host: { limits: DEFAULT_LIMITS }, write } as Source;
  return { source, specs: new ValueMap<Spec>(source, SPECS), progress: new ValueMap<Progress>(source, PROGRESS) };
}

const spec = (place: number, more: Partial<Spec> = {}): Spec => ({
  title: '',
  by: 'ada',
  time: 0,
  revision: 1,
  place,
  ...more,
});

test.each([1, 2, 3, 4])('after any writes, the index says what a scan of the ledger does (seed %i)', (seed) => {
  const random = prng.create(seed);
  const { source, specs, progress } = ledger();
  const maybe = <T>(...choices: T[]) => prng.oneOf(random, [undefined, ...choices]);
  for (let step = 0; step < 600; step++) {
    const place = prng.int32(random, 0, 11);
    const id = `t${place}`;
    const kind = prng.int32(random, 0, 9);
    if (kind === 0) for (const name of [SPECS, PROGRESS]) eraseKeys(source, name, [id]);
    else if (kind < 4) {
      const after = Array.from({ length: place }, (_, nth) => `t${nth}`).filter(() => prng.int32(random, 0, 3) === 0);
      specs.set(
        id,
        spec(place, { after, priority: maybe(1, -1), assignee: maybe('ada', 'bob'), labels: maybe(['x'], ['x', 'y']) }),
      );
    } else progress.set(id, { ...UNTOUCHED, stage: prng.oneOf(random, ['ready', 'active', 'done', 'done', 'failed']) });
    if (prng.bool(random)) continue;

    const stageOf = (of: string) => (specs.get(of) ? (progress.get(of)?.stage ?? 'ready') : undefined);
    const all = Object.entries(specs.toJSON()).sort(([, a], [, b]) => byRank(a, b));
    const statusOf = ([of, { after = [] }]: [string, Spec]) =>
      stageOf(of) === 'ready' && after.some((other) => stageOf(other) !== 'done') ? 'blocked' : stageOf(of);
    const board = Board.of(source);
    expect(Array.from(board.withStatus(), (row) => [row.id, row.status])).toEqual(
      all.map((one) => [one[0], statusOf(one)]),
    );
    for (const status of TASK_STATUSES)
      expect(Array.from(board.withStatus(status), (row) => row.id)).toEqual(
        all.filter((one) => statusOf(one) === status).map(([of]) => of),
      );
    const forAda = all.filter((one) => statusOf(one) === 'ready' && one[1].assignee !== 'bob');
    expect(board.best('ada')?.id).toBe(forAda[0]?.[0]);
    expect(board.best('ada', ['y'])?.id).toBe(forAda.find(([, { labels }]) => labels?.includes('y'))?.[0]);
    const ended = (of: string) => isFinished(stageOf(of) ?? '');
    const needed = new Set(all.flatMap(([of, { after = [] }]) => (ended(of) ? [] : after)));
    const archivable = all.map(([of]) => of).filter((of) => ended(of) && !needed.has(of));
    expect(Array.from(board.archivable(), (row) => row.id).sort()).toEqual(archivable.sort());
    if (archivable.length === 0) expect(board.archivableBytes).toBe(0);
    const isStuck = (of: string): boolean =>
      stageOf(of) === 'failed' || (!ended(of) && (specs.get(of)?.after ?? []).some(isStuck));
    for (const row of board.withStatus('blocked')) expect(board.causeOf(row) !== undefined).toBe(isStuck(row.id));
  }
});

test('a move reads one task again, however many the board has', () => {
  const { source, specs, progress } = ledger();
  for (let place = 0; place < 3000; place++)
    specs.set(`t${place}`, spec(place, { labels: [place < 2999 ? 'x' : 'y'] }));
  Board.of(source);
  progress.set('t0', { ...UNTOUCHED, stage: 'done' });
  const reads = vi.spyOn(Y.ContentAny.prototype, 'getContent');
  expect([Board.of(source).best('ada')?.id, Board.of(source).best('ada', ['y'])?.id]).toEqual(['t1', 't2999']);
  expect(reads.mock.calls.length).toBeLessThan(5);
  reads.mockRestore();
});

test('a long list stays in the order of rank through additions and removals anywhere', () => {
  const random = prng.create(1);
  const list = new Ranked<{ spec: Spec }>();
  const rows = Array.from({ length: 2000 }, (_, place) => ({
    spec: spec(place, { priority: prng.int32(random, 0, 9) }),
  }));
  for (const row of rows) list.add(row);
  const kept = rows.filter((row) => (row.spec.priority !== 5 && prng.bool(random)) || void list.delete(row));
  kept.sort((a, b) => byRank(a.spec, b.spec));
  expect([[...list], list.size, list.head(3)]).toEqual([kept, kept.length, kept.slice(0, 3)]);
  expect([...list.after(kept[500]?.spec)]).toEqual(kept.slice(501));
});
