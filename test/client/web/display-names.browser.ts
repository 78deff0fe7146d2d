import { expect, test } from 'vitest';
import { articleWith, button, typeAt, visit } from './pages.js';

const NAME = '<img src=x> 李雷';

test('a display name stands as text on cursors, comments, activity and the team, and follows a change', async () => {
  const { world, intro, open } = await articleWith('Tides rise.');
  await world.workspace.members.setDisplayName('writer', NAME);
  await world.workspace.members
    .add('owner9', { role: 'owner', kind: 'human', displayName: 'فاطمة' })
    .then(({ token }) => {
      world.tokens.owner9 = token;
    });
  intro.feedback.add('Is that so?', 'rise');
  const [page, other] = [await open('owner9'), await open('human')];
  await typeAt(page, 'End', '!');
  await expect.poll(() => other.locator('.cm-editor [data-name="فاطمة"]').count()).toBe(1);
  await expect.poll(() => page.locator('.byline').allTextContents()).toContainEqual(expect.stringContaining(NAME));

  await visit(page, 'Activity');
  await expect.poll(() => page.locator('.feed strong').allTextContents()).toContain(NAME);
  await visit(page, 'Team');
  await button(page, `Manage ${NAME}`).click();
  await page.getByLabel('Display name of writer').fill('Lei Li');
  await button(page, 'Change').click();
  await expect.poll(() => other.locator('.byline').allTextContents()).toContainEqual(expect.stringContaining('Lei Li'));
  expect(await page.locator('img[src=x]').count()).toBe(0);
});

test('suggestions, resolved threads and messages call a member by its display name', async () => {
  const { world, writer, intro, open } = await articleWith('Tides rise. Ships sail. Gulls cry.');
  await world.workspace.members.setDisplayName('writer', 'Lei Li');
  const other = await world.join('human2');
  other.article.section('intro').suggestions.add('cry', 'call');
  intro.suggestions.add('rise', 'fall');
  intro.suggestions.add('sail', 'wait');
  intro.feedback.resolve(intro.feedback.add('Is that so?', 'Tides'));
  await Promise.all([writer.send({ to: 'human', content: 'Ready?' }), other.saved()]);
  const page = await open('human');

  await page.locator('small.suggested[data-author="Lei Li"]').waitFor();
  await page.getByRole('group', { name: '2 by Lei Li' }).waitFor();
  await expect.poll(() => page.locator('.settled span').allTextContents()).toEqual(['Resolved by Lei Li']);
  await visit(page, 'Messages');
  await button(page, 'Reply').click();
  await page.getByLabel('Reply to Lei Li').waitFor();
});
