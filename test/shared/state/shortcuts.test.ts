import fc from 'fast-check';
import { expect, test } from 'vitest';
import { settle, workspaceWith } from '../../support/world.js';

test('appending to a text and reading a list stay right whatever another member does in between', async () => {
  const { a, b } = await workspaceWith('a', 'b');
  const step = fc.record({ own: fc.boolean(), append: fc.boolean(), at: fc.nat(), cut: fc.nat(3) });
  let [text, items] = ['', [] as number[]];

  for (const [index, { own, append, at, cut }] of fc.sample(step, { seed: 9, numRuns: 150 }).entries()) {
    const { shared } = own ? a : b;
    if (append) {
      shared.text('t').append(`<${index}>`);
      shared.list('l').push(cut);
      [text, items] = [`${text}<${index}>`, [...items, cut]];
    } else {
      const from = Math.max(0, text.length - (at % 12));
      shared.text('t').splice(from, cut, 'x'.repeat(at % 2));
      text = text.slice(0, from) + 'x'.repeat(at % 2) + text.slice(from + cut);
      if (items.length > 0) items.splice(at % items.length, shared.list('l').remove(at % items.length));
    }
    await settle(a, b);
    for (const me of [a, b]) expect([me.shared.text('t').get(), me.shared.list('l').get()]).toEqual([text, items]);
  }
});

test("a write that a Yjs observer makes during another member's change is sent", async () => {
  const { a, b } = await workspaceWith('a', 'b');
  const { doc } = a.shared;
  doc.getText('text:question').observe(() => doc.getText('text:answer').insert(0, 'heard'));

  b.shared.text('question').append('Anyone?');

  await b.waitFor(() => b.shared.text('answer').get());
  expect(b.shared.text('answer').get()).toBe('heard');
});
