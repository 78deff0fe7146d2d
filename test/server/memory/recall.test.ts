import { expect, test } from 'vitest';
import { workspaceWith } from '../../support/world.js';

test('a note can be recalled by its words at once', async () => {
  const { barista } = await workspaceWith('barista');
  const id = barista.private.remember('She drinks oat milk', { tags: ['diet'], source: 'chat 7' });
  barista.private.remember('She lives in Leeds');

  const found = await barista.recall('what does she drink?');

  expect(found).toMatchObject([{ id, text: 'She drinks oat milk', partition: 'private/barista', author: 'barista' }]);
});
