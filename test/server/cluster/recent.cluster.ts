import { expect, test } from 'vitest';
import { callAs } from '../../support/http-caller.js';
import { watchedStore } from '../../support/watched-store.js';
import { nodesWith } from './nodes.js';

test('a node answers for recent revisions that another wrote as a replay does, and a refusal on it stays there', async () => {
  const store = watchedStore();
  const { a, b, c } = await nodesWith(['ann', 'bob'], { wrapStore: store.wrapStore });
  const [ann, bob] = [callAs(a, 'ann'), callAs(b, 'bob')];
  const revisions = [(await ann('text.append', { name: 'note', text: 'hello world' })).revision];
  await bob('text.get', { name: 'note' });
  for (const [quote, replacement] of [
    ['hello', 'goodbye'],
    ['world', 'moon'],
  ] as const) {
    const steps = [
      { operation: 'text.replace', input: { name: 'note', quote, replacement: 'lost' } },
      { operation: 'text.replace', input: { name: 'note', quote: 'absent', replacement: '' } },
    ] as const;
    await expect(bob('workspace.batch', { steps })).rejects.toMatchObject({ code: 'no_match' });
    await bob('text.append', { name: 'note', text: '!' });
    await ann('map.set', { name: 'm', entries: { key: replacement } });
    revisions.push((await ann('text.replace', { name: 'note', quote, replacement })).revision);
  }
  const answers = (call: typeof bob) =>
    Promise.all(
      revisions.map(async (since) => [
        (await call('text.get', { name: 'note', at: since })).text,
        (await call('context.changes', { since })).text,
      ]),
    );

  const mend = store.fail('stream', new Error('it replayed the log'));
  const recent = await answers(bob);
  mend();
  expect(recent.map(([text]) => text)).toEqual(['hello world', 'goodbye world!', 'goodbye moon!!']);
  expect(await answers(callAs(c, 'bob'))).toEqual(recent);
});
