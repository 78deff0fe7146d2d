import { expect, test } from 'vitest';
import { settle, workspaceWith } from '../../../support/world.js';

test('a section goes from research to approval, and the article completes with it', async () => {
  const { world, writer, human } = await workspaceWith('writer', 'human');
  writer.article.setTopic('Tides');
  await writer.article.send('plan');
  const intro = writer.article.add('Intro', { description: 'Why tides', plan: ['moon'] });
  await writer.article.send('write');
  await intro.send('research');
  intro.addSnippet({ source: 'moon.md', content: 'The moon pulls.' });
  await intro.send('draft');
  await intro.draft.stream(['Tides ', 'rise. ', 'Boats wait.']);
  await intro.send('submit');

  await human.refresh();
  const seen = human.article.section('intro');
  seen.feedback.add('How often?', 'rise');
  await seen.send('request_changes');
  await writer.refresh();
  await intro.draft.rewrite((read) => read.replace('rise', 'swell'));
  expect(intro.feedback.get()).toMatchObject([
    { quote: 'rise', passage: { text: 'swell' }, comments: [{ author: 'human' }] },
  ]);
  await intro.send('submit');
  await settle(writer, human);
  await seen.approve(seen.draft.get());

  expect(human.article.status).toBe('complete');
  expect(seen.versions.map(({ text }) => text)).toEqual(['Tides rise. Boats wait.', 'Tides swell. Boats wait.']);
  await world.restart();
  expect(await world.workspace.exportMarkdown()).toBe('# Tides\n\n## Intro\n\nTides swell. Boats wait.\n');
  writer.article.add('More');
  await writer.saved();
  expect(writer.article.status).toBe('writing');
});
