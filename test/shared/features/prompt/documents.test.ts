import { expect, test } from 'vitest';
import { settle, workspaceWith } from '../../../support/world.js';

test('documents are listed and shown under their present paths, and a named text stays state', async () => {
  const { ann } = await workspaceWith('ann');
  const { documents } = ann.shared;
  ann.shared.text('tone').append('Dry.');
  expect((await ann.context()).text).toMatch(/\n\n## State\n\[shared text, by ann]\n> tone:\n> Dry\.$/);
  expect((await ann.context()).text).not.toContain('## Documents');

  await documents.create('plan.md', 'Sail.');
  await documents.create('gone.md', 'Sunk.');
  ann.private.document('diary.md').append('Nervous.');
  await documents.rename('plan.md', 'notes/launch.md');
  await documents.delete('gone.md');
  const { text, reads } = await ann.context();
  expect(text).toContain(
    '## Documents\n[documents in shared]\n> notes/launch.md (1 kB)\n[documents in private/ann]\n> diary.md (1 kB)',
  );
  expect(text).toContain('> notes/launch.md:\n> Sail.');
  expect(text).toContain('> tone:\n> Dry.');
  expect(text).not.toMatch(/gone|Sunk|plan\.md/);
  expect(reads).toContain('shared:plan.md');
  expect((await ann.call('context.build', {})).text).toBe(text);
  expect((await ann.context({ parts: ['documents'] })).text).toContain('> notes/launch.md (1 kB)\n> tone (1 kB)');
});

test.each([200, 2000])('%i documents stay within any budget, and leave room for state', async (count) => {
  const { ann } = await workspaceWith('ann');
  for (let nth = 0; nth < count; nth++)
    ann.shared.document(`${nth % 4 ? 'notes' : 'src'}/${nth}.md`).append(`Body ${nth}.`);
  ann.shared.text('tone').append('Dry.');
  for (let nth = 0; nth < 5; nth++) ann.shared.list('log').push(`step ${nth}`);
  for (const maxTokens of [400, 8000]) {
    const { text, tokens, omitted } = await ann.context({ maxTokens });
    expect(tokens).toBeLessThanOrEqual(maxTokens);
    expect(text).toContain(`[shared has ${count} documents]\n> ${count * 0.75} in notes/, ${count / 4} in src/`);
    for (const state of ['> Dry.', 'step 0']) expect(text).toContain(state);
    expect(text).not.toContain('Body');
    expect(text.match(/ kB\)/g)?.length).toBeLessThanOrEqual(200);
    const missing = omitted.reduce((sum, omission) => sum + (omission.count ?? 1), 0);
    expect((text.match(/ kB\)/g)?.length ?? 0) + missing).toBe(count);
  }
  const { text } = await ann.context({ state: ['shared:src/8.md'] });
  expect(text.match(/^> .*/gm)).toEqual(['> src/8.md (1 kB)', '> src/8.md:', '> Body 8.']);
});

test('the document in focus is shown once, with its open comments and suggestions', async () => {
  const { ann, bob } = await workspaceWith('ann', 'bob');
  const plan = ann.shared.document('plan.md');
  plan.append('Ship on Friday. Rest after.');
  await settle(ann, bob);
  const copy = bob.shared.document('plan.md');
  const thread = copy.comments.add('Which one?', 'Friday');
  copy.comments.resolve(copy.comments.add('Settled'));
  await copy.suggest((read) => read.replace('Rest', 'Celebrate'), { note: 'Cheerier' });
  await settle(ann, bob);

  const context = await ann.context({ document: 'plan.md' });
  const { text } = context;
  expect(text).toContain(
    '## Document in focus\n[document in shared]\n> plan.md (1 kB)\n[text, by ann]\n> Ship on Friday.',
  );
  expect(text).toContain(`[open feedback ${thread}, by bob]\n> On "Friday": Which one?`);
  expect(text).toMatch(/\[open suggestion, by bob]\n> \S+: replace "Rest.*" with "Celebrate.*"\n> Note: Cheerier/);
  expect(text).not.toContain('Settled');
  expect(text.match(/Ship on/g)).toHaveLength(1);

  copy.comments.add('One more');
  await bob.saved();
  await expect(plan.replace('Ship', 'Sail', { ifUnchanged: context })).rejects.toMatchObject({ code: 'changed' });
  await expect(ann.context({ document: 'plan.txt' })).rejects.toThrow('There is no document "plan.txt"');
  ann.private.document('plan.md').append('Mine.');
  expect((await ann.context({ document: 'plan.md', partition: ann.private })).text).toContain(
    '[text, by ann]\n> Mine.',
  );
});

test('a query adds the passages of documents, with their places', async () => {
  const { ann } = await workspaceWith('ann');
  ann.shared.document('plan.md').append('Intro.\n\n## Dates\nLaunch on Friday.');
  const options = { query: 'launch', parts: ['notes'] } as const;
  const { text } = await ann.context(options);
  expect(text).toContain(
    '[document in shared, by ann]\n> Document: plan.md, line 3, under "Dates"\n> ## Dates\n> Launch on',
  );
  expect((await ann.call('context.build', options)).text).toBe(text);
});

test('changes to documents are told by their present paths', async () => {
  const { ann, bob } = await workspaceWith('ann', 'bob');
  const plan = await bob.shared.documents.create('plan.md', 'Sail.');
  await ann.refresh();
  const context = await ann.context();
  await plan.rename('launch.md');
  plan.append(' Soon.');
  plan.comments.add('When?');
  await bob.saved();
  const { text } = await ann.changes(context);
  for (const words of [
    'renamed "launch.md" from "plan.md"',
    'shared:launch.md:\n> - inserted',
    'commented on "launch.md": "When?"',
  ])
    expect(text).toContain(words);
  expect(text).not.toContain('@documents');
});
