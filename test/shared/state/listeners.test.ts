import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { errorsOf, failureOf, offlineTeam } from '../../support/offline-team.js';
import { settle, workspaceWith } from '../../support/world.js';

describe('subscribe', () => {
  test('every handle hears its own changes, once a commit, until it stops', async () => {
    const { a, b } = await workspaceWith('a', 'b');
    const heard: Record<string, unknown[]> = {};
    const note = (name: string) => (value: unknown) => {
      heard[name] = [...(heard[name] ?? []), value];
    };
    const stops = [
      b.shared.value('x').subscribe(note('value')),
      b.shared.value('untouched').subscribe(note('untouched')),
      b.shared.counter('x').subscribe(note('counter')),
      b.shared.list('x').subscribe(note('list')),
      b.shared.map('x').subscribe(note('map')),
      b.shared.map('x').entry('other').subscribe(note('other key')),
      b.shared.text('x').subscribe(note('text')),
      b.shared.subscribe(({ name }) => note('partition')(name)),
    ];
    const write = () =>
      a.transact(() => {
        for (const n of [1, 2]) {
          a.shared.value('x').set(n);
          a.shared.counter('x').add(n);
          a.shared.list('x').push(n);
          a.shared.map('x').set('k', n);
          a.shared.text('x').append(`${n}`);
        }
      });
    write();
    await settle(a, b);
    for (const stop of stops) stop();
    write();
    await settle(a, b);
    expect(heard).toEqual({
      value: [2],
      counter: [3],
      list: [[1, 2]],
      map: [{ k: 2 }],
      text: ['12'],
      partition: ['shared'],
    });
  });

  test('a listener that throws or rejects is reported, and stops nothing', async () => {
    const { a, b } = await workspaceWith('a', 'b');
    const errors = errorsOf(b);
    const { shared } = b;
    const handles = [shared.value('x'), shared.list('x'), shared.text('x'), shared, b.article];
    for (const handle of handles) {
      handle.subscribe(() => {
        throw new Error('at once');
      });
      handle.subscribe(async () => {
        throw new Error('later');
      });
    }
    a.transact(() => {
      a.shared.value('x').set(1);
      a.shared.list('x').push(1);
      a.shared.text('x').append('1');
    });
    await settle(a, b);
    expect(errors.map(({ code }) => code)).toEqual(Array(handles.length * 2).fill('listener_failed'));
    expect(b.shared.toJSON()).toEqual(a.shared.toJSON());
  });

  test('so is one of presence, or of an event log, for each entry, replayed or new', async () => {
    const { a, b } = await workspaceWith('a', 'b');
    const log = b.shared.events<string>('log');
    await log.append('old');
    const errors = errorsOf(b);
    log.subscribe(({ event }) => Promise.reject(new Error(event)), { from: 0 });
    await Promise.all(['one', 'two'].map((event) => a.shared.events('log').append(event)));
    await b.refresh();
    b.presence.subscribe(() => Promise.reject(new Error('presence')));
    b.presence.set({ status: 'working' });
    await b.refresh();
    expect(errors.map(({ cause }) => cause)).toEqual(['old', 'one', 'two', 'presence'].map((text) => new Error(text)));
  });

  test("an editor binding that throws when the replica's awareness is renewed does not end the replica", async () => {
    const { a, links } = await offlineTeam(['a']);
    const errors = errorsOf(a);
    await links.a.offline();
    a.presence.awareness().on('update', () => {
      throw new Error('a bug in the binding');
    });
    await links.a.online();
    expect([a.status, errors[0]?.code]).toEqual(['connected', 'listener_failed']);
  });

  test('an event listener that rejects is logged', async () => {
    const { a } = await workspaceWith('a');
    const logged = vi.spyOn(console, 'error').mockImplementation(() => {});
    onTestFinished(() => logged.mockRestore());
    a.on('status', () => Promise.reject(new Error('later')));
    await a.close();
    expect(logged).toHaveBeenCalledWith(expect.stringContaining('"status"'), new Error('later'));
    expect(() => a.on('change' as never, () => {})).toThrow('The events are: status, error, reset');
  });

  test('what a listener or a Yjs observer writes in answer to a remote change is sent', async () => {
    const { a, b } = await workspaceWith('a', 'b');
    b.shared.text('question').subscribe((text) => b.shared.value('answer').set(text.length));
    b.shared.doc.getText('text:question').observe(() => b.shared.counter('observed').add(1));
    a.shared.text('question').append('why');
    await a.waitFor(() => a.shared.value('answer').get() === 3 && a.shared.counter('observed').get() === 1);
  });

  test('a listener that writes what it watches hears each value in order', async () => {
    const { a } = await workspaceWith('a');
    const value = a.shared.value<number>('n');
    const heard: unknown[] = [];
    value.subscribe((n = 0) => {
      if (n < 3) value.set(n + 1);
      heard.push(n);
    });
    value.set(1);
    expect(heard).toEqual([1, 2, 3]);
  });

  test('a listener that always writes what it watches is reported instead of hanging the process', async () => {
    const { a } = await workspaceWith('a');
    const errors = errorsOf(a);
    const value = a.temp.value<string>('v');
    value.subscribe((text = '') => value.set(text.trim()));
    value.set(' x ');
    expect([value.get(), errors]).toMatchObject(['x', [{ code: 'listener_failed' }]]);
  });
});

describe('waitFor', () => {
  test('it gives the first truthy result, now or later', async () => {
    const { a, b } = await workspaceWith('a', 'b');
    const topic = b.waitFor(() => b.shared.value('topic').get());
    a.shared.value('topic').set('tides');
    expect([await topic, await b.waitFor(() => 'now')]).toEqual(['tides', 'now']);
    const scratch = b.waitFor(() => b.temp.counter('n').get());
    b.temp.counter('n').add(2);
    expect(await scratch).toBe(2);
  });

  test('it rejects on a signal, a condition that throws or is async, and a close', async () => {
    const { a } = await workspaceWith('a');
    const never = () => false;
    expect(await failureOf(a.waitFor(never, { signal: AbortSignal.timeout(1) }))).toMatchObject({ code: 'aborted' });
    expect(await failureOf(a.waitFor(async () => false))).toMatchObject({ code: 'invalid_input' });
    const throwing = failureOf(a.waitFor(() => a.shared.counter('n').get() && a.team('none')));
    a.shared.counter('n').add(1);
    expect(await throwing).toMatchObject({ code: 'not_found' });
    const [closed] = await Promise.all([failureOf(a.waitFor(never)), a.close()]);
    expect(closed).toMatchObject({ code: 'closed' });
  });
});

describe('transact and causal order', () => {
  test('no listener sees half of a commit that spans partitions, live or on catching up', async () => {
    const { world, a, b, apart } = await offlineTeam(['a', 'b']);
    await world.workspace.teams.add('desk', ['a', 'b']);
    await settle(a, b);
    const differences = new Set<number>();
    for (const me of [a, b]) {
      const counters = [me.shared.counter('n'), me.team('desk').counter('n')] as const;
      for (const counter of counters) counter.subscribe(() => differences.add(counters[0].get() - counters[1].get()));
    }
    const write = () =>
      a.transact(() => {
        a.shared.counter('n').add(1);
        a.transact(() => a.team('desk').counter('n').add(1));
      });
    const before = a.revision;
    write();
    expect(await a.saved()).toBe(before + 1);
    await apart(write);
    expect([b.shared.counter('n').get(), ...differences]).toEqual([2, 0]);
  });

  test('whoever sees a section submitted sees the submitted draft', async () => {
    const { writer, reader } = await workspaceWith('writer', 'reader');
    const [intro] = await writer.article.importMarkdown('## Intro\n');
    const seen = reader.waitFor(() => {
      const section = reader.article.sections[0];
      return section?.status === 'awaiting_feedback' && [section.draft.get(), section.versions[0]?.text];
    });
    intro?.draft.append('Tides rise.');
    await intro?.send('submit');
    expect(await seen).toEqual(['Tides rise.', 'Tides rise.']);
  });

  test('it refuses an async function before running it, and keeps the writes before a throw', async () => {
    const { a, b } = await workspaceWith('a', 'b');
    expect(() => a.transact((async () => a.shared.value('async').set(1)) as never)).toThrow('synchronous');
    expect(() =>
      a.transact(() => {
        a.shared.value('before').set(1);
        throw new Error('oops');
      }),
    ).toThrow('oops');
    expect(a.transact(() => 'result')).toBe('result');
    await settle(a, b);
    expect(b.shared.toJSON().values).toEqual({ before: 1 });
  });
});
