import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { failureOf, offlineTeam, unfrozen } from '../../support/offline-team.js';
import { settle, startWorld, workspaceWith } from '../../support/world.js';

describe('no dead copies', () => {
  test('mutating any reading throws, and the next reading is unchanged', async () => {
    const { a, apart, b } = await offlineTeam(['a', 'b']);
    const nested = { tags: ['moon'] };
    await apart(() => {
      a.shared.value('v').set(nested);
      b.shared.value('v').set({ tags: ['sun'] });
    });
    a.shared.list('l').push(nested);
    a.shared.map('m').set('k', nested);
    const schema = z.object({ tags: z.array(z.string()) });
    const heard: unknown[] = [];
    a.shared.map('m', schema).subscribe((entries) => heard.push(entries));

    const readings = {
      plain: [a.shared.value('v').get(), a.shared.list('l').get(), a.shared.map('m').toJSON()],
      checked: [a.shared.value('v', schema).get(), a.shared.list('l', schema).entries()],
      readonly: [a.shared.value('v', schema.readonly()).get()],
      updated: [await a.shared.map('m', schema).update('k', (old) => old), ...heard],
      rest: [a.shared.value('v').conflicts(), a.shared.map('m').keys(), a.shared.toJSON(), a.member, a.partitions],
      decided: [await a.shared.text('t').rewrite(() => 'Hi.'), await a.members.list()],
    };
    for (const [name, group] of Object.entries(readings))
      expect(group.flatMap((reading) => unfrozen(reading, name))).toEqual([]);
    expect(() => (a.shared.map('m').get('k') as typeof nested).tags.push('x')).toThrow(TypeError);
    expect(a.shared.map('m').get('k')).toEqual({ tags: ['moon'] });
  });

  test('every replica, old or new, has a value as it was at the call', async () => {
    const { world, a, b } = await workspaceWith('a', 'b');
    const given = { tags: ['moon'] };
    a.shared.value('v').set(given);
    a.shared.list('l').push(given);
    a.shared.map('m').set('k', given);
    await a.shared.value('u').update(() => given);
    given.tags.push('later');
    await settle(a, b);

    const kept = { tags: ['moon'] };
    for (const replica of [a, b, await world.join('b')])
      expect(replica.shared.toJSON()).toMatchObject({
        values: { v: kept, u: kept },
        lists: { l: [kept] },
        maps: { m: { k: kept } },
      });
  });
});

describe('strict JSON', () => {
  test('what JSON cannot hold is refused by every write, with its path, before anything changes', async () => {
    const { a } = await workspaceWith('a');
    const cycle: unknown[] = [];
    cycle.push(cycle);
    const before = await a.refresh();
    class Point {}
    for (const bad of [new Date(0), NaN, Infinity, 1n, cycle, new Point(), new Map(), '\ud83d', () => 1, undefined]) {
      const value = { deep: [1, bad] };
      for (const write of [
        () => a.shared.value('x').set(value),
        () => a.shared.value('x').update(() => value),
        () => a.shared.map('x').set('k', value),
        () => a.shared.list('x').push('fine', value),
      ]) {
        expect(await failureOf(write)).toMatchObject({
          code: 'invalid_input',
          message: expect.stringContaining('.deep[1]'),
        });
      }
    }
    for (const amount of [NaN, Infinity, '1' as never])
      expect(() => a.shared.counter('x').add(amount)).toThrow('finite');
    expect(a.shared.toJSON()).toEqual({ values: {}, counters: {}, lists: {}, maps: {}, texts: {} });
    expect(await a.refresh()).toBe(before);
  });

  test('a value that is too large or too deep is refused at once', async () => {
    const { a } = await offlineTeam(['a'], { limits: { valueBytes: 100, valueDepth: 3 } });
    expect(() => a.shared.value('x').set('é'.repeat(60))).toThrow('valueBytes');
    expect(() => a.shared.value('x').set([[[[]]]])).toThrow('valueDepth');
  });

  test('undefined properties are left out, and null, false, 0 and the empty string are values', async () => {
    const { a, b } = await workspaceWith('a', 'b');
    a.shared.value('v').set({ kept: 1, gone: undefined });
    a.shared.list('l').push(null, false, 0, '');
    a.shared.map('m').set('k', null);
    await a.shared.value('u').update(() => null);
    await settle(a, b);
    expect(b.shared.toJSON()).toStrictEqual({
      values: { v: { kept: 1 }, u: null },
      counters: {},
      lists: { l: [null, false, 0, ''] },
      maps: { m: { k: null } },
      texts: {},
    });
    expect(b.shared.map('m').has('k')).toBe(true);
  });

  test.each(['__proto__', 'constructor', 'a:b', '12:', ' ', '潮😀'])(
    '%j is ordinary data as a name, a key and a property',
    async (name) => {
      const { world, a, b } = await workspaceWith('a', 'b');
      const under = <T>(value: T) => Object.fromEntries([[name, value]]);
      await a.shared.value(name).update(() => under({ admin: true }));
      await a.shared.map(name).update(name, () => under(1));
      a.shared.list(name).push(under(2));
      a.shared.counter(name).add(3);
      a.shared.text(name).append('four');
      await settle(a, b);

      const expected = JSON.stringify({
        values: under(under({ admin: true })),
        counters: under(3),
        lists: under([under(2)]),
        maps: under(under(under(1))),
        texts: under('four'),
      });
      expect(JSON.stringify(b.shared.toJSON())).toBe(expected);
      expect(JSON.stringify(await world.workspace.read())).toBe(expected);
      expect('admin' in {}).toBe(false);
    },
  );
});

describe('schemas', () => {
  const finding = z.object({ url: z.string() });

  test('a write that does not fit is refused', async () => {
    const { a } = await workspaceWith('a');
    const bad = { url: 1 } as never;
    expect(() => a.shared.value('v', finding).set(bad)).toThrow('v.url');
    expect(() => a.shared.list('l', finding).push({ url: 'ok' }, bad)).toThrow('l[].url');
    expect(() => a.shared.map('m', finding).set('k', bad)).toThrow('m.k.url');
    await expect(a.shared.value('v', finding).update(() => bad)).rejects.toThrow('v.url');
    expect(a.shared.toJSON()).toEqual({ values: {}, counters: {}, lists: {}, maps: {}, texts: {} });
  });

  test('reading what does not fit names the path and its writer, and a write mends it', async () => {
    const { a, b } = await workspaceWith('a', 'b');
    b.shared.value('v').set({ url: 1 });
    b.shared.list('l').push({ url: 'ok' }, {});
    await settle(a, b);
    expect(await failureOf(() => a.shared.value('v', finding).get())).toMatchObject({
      code: 'invalid_data',
      details: { path: 'v.url', author: 'b' },
    });
    expect(() => a.shared.list('l', finding).get()).toThrow('l[1].url, written by "b"');
    a.shared.value('v', finding).set({ url: 'ok' });
    expect(a.shared.value('v', finding).get()).toEqual({ url: 'ok' });
  });

  test('an asynchronous schema, or something that is no schema, is named as the fault', async () => {
    const { a } = await workspaceWith('a');
    const slow = z.string().refine(async () => true);
    expect(() => a.shared.value('v', slow).set('x')).toThrow('asynchronous');
    expect(() => a.shared.value('v', 'a default' as never).set('x' as never)).toThrow('not a schema');
  });
});

describe('merging writes', () => {
  test('20 parallel tool calls each keep their key, their addition and their item', async () => {
    const { a, b } = await workspaceWith('a', 'b');
    await Promise.all(
      Array.from({ length: 20 }, async (_, n) => {
        const me = n % 2 ? a : b;
        me.shared.map('keys').set(`call-${n}`, n);
        expect(me.shared.map('keys').get(`call-${n}`)).toBe(n);
        await Promise.resolve();
        me.shared.counter('calls').add(1);
        me.shared.list('items').push(n);
      }),
    );
    await settle(a, b);
    expect(a.shared.map('keys').keys()).toHaveLength(20);
    expect(a.shared.counter('calls').get()).toBe(20);
    expect(new Set(a.shared.list('items').get()).size).toBe(20);
    expect(b.shared.toJSON()).toEqual(a.shared.toJSON());
  });

  test('two offline writes to one key give one winner everywhere, and the other as a conflict', async () => {
    const { a, b, apart } = await offlineTeam(['a', 'b']);
    await apart(() => {
      for (const me of [a, b]) {
        me.shared.value('topic').set(me.member.name);
        me.shared.map('prefs').set('tone', me.member.name);
        me.shared.value('agreed').set({ same: true });
      }
    });
    const winner = a.shared.value('topic').get();
    const loser = winner === 'a' ? 'b' : 'a';
    for (const me of [a, b]) {
      expect([me.shared.value('topic').get(), me.shared.value('topic').author()]).toEqual([winner, winner]);
      expect(me.shared.value('topic').conflicts()).toEqual([{ value: loser, author: loser }]);
      expect(me.shared.map('prefs').conflicts('tone')).toEqual([{ value: loser, author: loser }]);
      expect(me.shared.value('agreed').conflicts()).toEqual([]);
    }
    b.shared.value('topic').set('settled');
    await settle(a, b);
    expect(a.shared.value('topic').conflicts()).toEqual([]);
  });

  test('a write that loses to a concurrent deletion is a conflict', async () => {
    const { a, b, apart } = await offlineTeam(['a', 'b']);
    await apart(() => {
      a.shared.value('v').set('first');
      a.shared.value('v').delete();
      b.shared.value('v').set('mine');
    });
    expect(b.shared.value('v').get()).toBeUndefined();
    expect(b.shared.value('v').conflicts()).toEqual([{ value: 'mine', author: 'b' }]);
  });

  test('clearing takes away only what was seen', async () => {
    const { a, b, apart } = await offlineTeam(['a', 'b']);
    const write = (name: string) => {
      b.shared.counter('c').add(name.length);
      b.shared.list('l').push(name);
      b.shared.map('m').set(name, true);
    };
    write('seen');
    await apart(() => {
      a.shared.counter('c').reset();
      a.shared.list('l').clear();
      a.shared.map('m').clear();
      write('new');
    });
    const { counters, lists, maps } = a.shared.toJSON();
    expect([counters, lists, maps]).toEqual([{ c: 3 }, { l: ['new'] }, { m: { new: true } }]);
  });

  test('two members that remove the same item remove only it', async () => {
    const { a, b, apart } = await offlineTeam(['a', 'b']);
    a.shared.list('l').push('x', 'y', 'z');
    await apart(() => [a.shared.list('l').remove(1), b.shared.list('l').remove((item) => item === 'y')]);
    expect(a.shared.list('l').get()).toEqual(['x', 'z']);
    for (const index of [2, -1, 0.5]) expect(() => a.shared.list('l').remove(index)).toThrow('has no item');
  });

  test('a viewer writes its private partition and nothing else', async () => {
    const { viewer } = await workspaceWith('viewer');
    expect(await failureOf(() => viewer.shared.value('v').set(1))).toMatchObject({ code: 'forbidden' });
    expect(await failureOf(viewer.shared.value('v').update(() => 1))).toMatchObject({ code: 'forbidden' });
    expect(await failureOf(() => viewer.ledger.value('v').set(1))).toMatchObject({ code: 'forbidden' });
    viewer.private.value('v').set(1);
    expect(await viewer.private.value<number>('v').update((old = 0) => old + 1)).toBe(2);
  });
});

describe('update', () => {
  test('10 members each update one value 20 times, and all 200 apply', async () => {
    const world = await startWorld();
    const names = Array.from({ length: 10 }, (_, n) => `m${n}`);
    await world.create(names);
    const results: unknown[] = [];
    await Promise.all(
      names.map(async (name) => {
        const total = (await world.join(name)).shared.value('total', z.number());
        for (let n = 0; n < 20; n++) results.push(await total.update((old = 0) => old + 1));
      }),
    );
    expect((await world.workspace.read()).values).toEqual({ total: 200 });
    expect(new Set(results).size).toBe(200);
  });

  test('it runs after its own unsaved writes, and again after a write that it did not see', async () => {
    const { a, b } = await workspaceWith('a', 'b');
    const seen: unknown[] = [];
    a.shared.value('v').set('mine');
    await a.shared.value<string>('v').update(async (old) => {
      if (seen.push(old) === 1) {
        await settle(a, b);
        b.shared.value('v').set('theirs');
        await b.saved();
      }
      return `${old}!`;
    });
    expect(seen).toEqual(['mine', 'theirs']);
    expect([a.shared.value('v').get(), a.shared.value('v').author()]).toEqual(['theirs!', 'a']);
    await a.shared.value('v').update(() => undefined);
    expect(a.shared.value('v').get()).toBeUndefined();
  });

  test('aborted while offline, it never lands', async () => {
    const { a, apart } = await offlineTeam(['a']);
    await apart(async () => {
      const update = a.shared.value('v').update(() => 1, { signal: AbortSignal.timeout(1) });
      expect(await failureOf(update)).toMatchObject({ code: 'aborted' });
    });
    expect(a.shared.value('v').get()).toBeUndefined();
  });
});

describe('temp', () => {
  test('it has every handle, works offline and never reaches the server', async () => {
    const { world, a, apart } = await offlineTeam(['a']);
    const start = await a.refresh();
    await apart(async () => {});
    const before = await a.refresh();
    await apart(async () => {
      await a.temp.value<number>('v').update((old = 0) => old + 1);
      a.temp.counter('c').add(2);
      a.temp.text('t').append('Tides rise.');
      await a.temp.text('t').replace('rise', 'fall');
      await a.temp.text('t').rewrite((read) => `${read} Boats wait.`);
    });
    expect(a.temp.toJSON()).toMatchObject({
      values: { v: 1 },
      counters: { c: 2 },
      texts: { t: 'Tides fall. Boats wait.' },
    });
    // On Postgres, connecting again is itself a commit.
    expect((await a.refresh()) - before).toBe(before - start);
    expect((await world.join('a')).temp.toJSON().values).toEqual({});
  });

  test('handles, subscriptions and updates in progress see through a clear', async () => {
    const { a } = await workspaceWith('a');
    const entry = a.temp.map<string>('m').entry('k');
    const heard: unknown[] = [];
    entry.subscribe((value) => heard.push(value));
    const startAgain = (value: string) =>
      a.transact(() => {
        a.temp.clear();
        entry.set(value);
      });
    entry.set('one');
    startAgain('two');
    await entry.update((old) => {
      if (old === 'two') startAgain('three');
      return `${old}!`;
    });
    a.temp.clear();
    expect(heard).toEqual(['one', 'two', 'three', 'three!', undefined]);
  });
});

describe('finding what `toJSON` leaves out', () => {
  test('`names` has a counter at 0 and a deleted value, but no name that was only read', async () => {
    const { shared } = (await workspaceWith('a')).a;
    shared.counter('open').add(2);
    shared.counter('open').add(-2);
    shared.value('gone').set(1);
    shared.value('gone').delete();
    shared.list('steps').push(1);
    for (const handle of [shared.counter('read'), shared.value('read'), shared.list('read'), shared.text('read')])
      handle.get();

    const kinds = ['counter', 'value', 'list', 'text'] as const;
    expect(kinds.map((kind) => shared.names(kind))).toEqual([['open'], ['gone'], ['steps'], []]);
    expect(() => shared.names('lists')).toThrow(/no kind of handle "lists". Use "list"/);
  });

  test('`conflictedKeys` has a key whose deletion won, but none on which the writers agreed', async () => {
    const { a, b, apart } = await offlineTeam(['a', 'b']);
    const [mine, theirs] = [a.shared.map('m'), b.shared.map('m')];
    await apart(() => {
      for (const key of ['same', 'other', 'deleted', 'alone']) mine.set(key, 1);
      mine.delete('deleted');
      for (const key of ['other', 'deleted']) theirs.set(key, 2);
      theirs.set('same', 1);
    });

    expect(theirs.keys()).toEqual(['alone', 'other', 'same']);
    expect(theirs.conflictedKeys()).toEqual(['deleted', 'other']);
    theirs.set('deleted', 3);
    expect(theirs.conflictedKeys()).toEqual(['other']);
  });
});
