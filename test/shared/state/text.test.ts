import { describe, expect, test } from 'vitest';
import * as Y from 'yjs';
import { failureOf, offlineTeam } from '../../support/offline-team.js';
import { settle, workspaceWith } from '../../support/world.js';

async function sharing(start: string) {
  const { world, agent, human } = await workspaceWith('agent', 'human');
  agent.shared.text('notes').append(start);
  await settle(agent, human);
  const [mine, theirs] = [agent.shared.text('notes'), human.shared.text('notes')];
  /** The text, once both replicas and the server are seen to agree on it. */
  async function agreed() {
    await settle(agent, human);
    expect(theirs.get()).toBe(mine.get());
    expect((await world.workspace.read()).texts.notes ?? '').toBe(mine.get());
    return mine.get();
  }
  return { agent, human, mine, theirs, agreed };
}

describe('append and splice', () => {
  test('they edit the Y.Text root, and write CRLF as LF', async () => {
    const { human, mine, agreed } = await sharing('Hello\r\n');
    mine.splice(0, 1, 'J');
    mine.splice(6, 99, 'a\r\nb');
    expect(await agreed()).toBe('Jello\na\nb');
    expect(human.shared.doc.getText('text:notes').toString()).toBe('Jello\na\nb');
  });

  test('no edit splits a character', async () => {
    const { mine, agreed } = await sharing('😀😁😂');
    mine.splice(1, 0, 'a');
    mine.splice(4, 1);
    mine.splice(3, 1, 'b');
    expect(await agreed()).toBe('a😀b');
  });

  test('bad indexes, half characters and non-strings change nothing', async () => {
    const { mine, agreed } = await sharing('abc');
    for (const write of [
      () => mine.splice(4, 0, 'x'),
      () => mine.splice(-1, 1),
      () => mine.splice(0, NaN),
      () => mine.splice(0, 3, '\ud83d'),
      () => mine.append(undefined as never),
      () => mine.rewrite(() => ({ text: 'x' }) as never),
      () => mine.stream([{ delta: 'x' }] as never),
      () => mine.replace('', 'x'),
    ])
      expect(await failureOf(write)).toMatchObject({ code: 'invalid_input' });
    expect(await agreed()).toBe('abc');
  });

  test('undo takes back what a person typed and leaves what an agent appended', async () => {
    const { human, mine, agreed } = await sharing('Start.');
    const typed = human.shared.doc.getText('text:notes');
    const undo = new Y.UndoManager(typed);
    typed.insert(6, ' Typed.');
    await agreed();
    mine.append(' Appended.');
    await mine.replace('Start', 'Begin');
    await agreed();
    undo.undo();
    expect(await agreed()).toBe('Begin. Appended.');
    undo.redo();
    expect(await agreed()).toBe('Begin. Typed. Appended.');
  });
});

describe('replace', () => {
  test('no match and several matches are errors', async () => {
    const { mine, agreed } = await sharing('aaa b');
    expect(await failureOf(mine.replace('c', 'x'))).toMatchObject({ code: 'no_match' });
    expect(await failureOf(mine.replace('aa', 'x'))).toMatchObject({ code: 'ambiguous_match' });
    await mine.replace('b', '$& $1');
    expect(await agreed()).toBe('aaa $& $1');
  });

  test('of two members that replace one word at once, one lands and the other is told', async () => {
    const { mine, theirs, agreed } = await sharing('Boats wait.');
    const outcomes = await Promise.allSettled([mine.replace('wait', 'leave'), theirs.replace('wait', 'sink')]);
    expect(outcomes.filter(({ status }) => status === 'rejected')).toMatchObject([{ reason: { code: 'no_match' } }]);
    expect(await agreed()).toBe(outcomes[0].status === 'fulfilled' ? 'Boats leave.' : 'Boats sink.');
  });
});

describe('rewrite', () => {
  test('a slow rewrite keeps what a person typed meanwhile', async () => {
    const { mine, theirs, agreed } = await sharing('Tides rise. Boats wait.');
    const { conflicts } = await mine.rewrite(async (read) => {
      await theirs.replace('rise', 'rise twice');
      return read.replace('wait', 'leave');
    });
    expect([mine.get(), conflicts]).toEqual(['Tides rise twice. Boats leave.', []]);
    await agreed();
  });

  test('of two rewrites of one sentence, one lands and the other gets a conflict', async () => {
    const { mine, theirs, agreed } = await sharing('Tides rise. Boats wait.');
    const { conflicts } = await mine.rewrite(async () => {
      await theirs.rewrite(() => 'Tides rise. Boats sink.');
      return 'Tides rise. Ships wait.';
    });
    expect(conflicts).toEqual([{ base: 'Boats wait.', current: 'Boats sink.', proposed: 'Ships wait.' }]);
    expect(await agreed()).toBe('Tides rise. Boats sink.');
  });

  test('a cursor stays where it was, and one emoji becomes another', async () => {
    const { human, mine, agreed } = await sharing('A 😀 waits here.');
    const { doc } = human.shared;
    const cursor = Y.createRelativePositionFromTypeIndex(doc.getText('text:notes'), 11);
    await mine.rewrite(() => 'The 😁 waits here.');
    const text = await agreed();
    expect(text).toBe('The 😁 waits here.');
    expect(text.slice(Y.createAbsolutePositionFromRelativePosition(cursor, doc)?.index)).toBe('here.');
  });
});

describe('stream', () => {
  test('tokens stay in order and in one piece while a person types above and below', async () => {
    const { human, mine, theirs, agreed } = await sharing('|');
    async function* tokens() {
      for (const token of ['one ', 'two ', 'three']) {
        yield token;
        await agreed();
        theirs.splice(0, 0, '^');
        theirs.append('$');
        const typed = human.shared.doc.getText('text:notes');
        typed.applyDelta([{ retain: typed.length }, { insert: '!' }]);
        await agreed();
      }
    }
    expect(await mine.stream(tokens())).toBe('one two three');
    expect(await agreed()).toBe('^^^|one two three$!$!$!');
  });

  test('streams and appends at once, from one replica and from two, do not interleave', async () => {
    const { agent, human, mine, theirs, agreed } = await sharing('');
    async function* tokens(letter: string) {
      for (let n = 0; n < 4; n++) {
        yield letter;
        if (n === 1) mine.append('-');
        if (n === 2) await settle(agent, human);
      }
    }
    await Promise.all([mine.stream(tokens('a')), mine.stream(tokens('b')), theirs.stream(tokens('c'))]);
    expect((await agreed()).match(/a+|b+|c+/g)?.sort()).toEqual(['aaaa', 'bbbb', 'cccc']);
  });

  test('an emoji or a CRLF in two halves is never seen in halves', async () => {
    const { mine, agreed } = await sharing('');
    const seen: string[] = [];
    mine.subscribe((text) => seen.push(text));
    await mine.stream(['a\ud83d', '', '\ude00\r', '\nb', '\ud83d']);
    expect(seen).toEqual(['a', 'a😀', 'a😀\nb', 'a😀\nb\ufffd']);
    expect(await agreed()).toBe('a😀\nb\ufffd');
  });

  test('it goes on when its text is deleted, and across a lost connection', async () => {
    const { a, b, apart } = await offlineTeam(['a', 'b']);
    async function* tokens() {
      yield 'gone ';
      await apart(() => b.shared.text('t').splice(0, 5, 'Title: '));
      yield 'kept ';
      yield 'too';
    }
    await a.shared.text('t').stream(tokens());
    await settle(a, b);
    expect(b.shared.text('t').get()).toContain('kept too');
    expect(b.shared.text('t').get().replace('kept too', '')).toBe('Title: ');
    expect(a.shared.text('t').get()).toBe(b.shared.text('t').get());
  });

  test('when the tokens fail or the signal aborts, what was written stays and no more comes', async () => {
    const { mine, agreed } = await sharing('');
    async function* failing() {
      yield 'one ';
      throw new Error('rate limit');
    }
    await expect(mine.stream(failing())).rejects.toThrow('rate limit');

    const stop = new AbortController();
    let released = false;
    async function* stopped() {
      try {
        yield 'two';
        stop.abort();
        yield ' three';
      } finally {
        released = true;
      }
    }
    expect(await failureOf(mine.stream(stopped(), { signal: stop.signal }))).toMatchObject({ code: 'aborted' });
    expect([await agreed(), released]).toEqual(['one two', true]);
  });
});
