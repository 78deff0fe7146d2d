import type { Locator } from 'playwright-core';
import { expect, test } from 'vitest';
import { articleWith, button, markOf, visit } from './pages.js';

/** The second click of a slow double click comes after the first has taken effect. */
async function doubleClick(target: Locator, tookEffect: () => Promise<unknown>) {
  const { mouse } = target.page();
  await target.click();
  await tookEffect();
  await mouse.down({ clickCount: 2 });
  await mouse.up({ clickCount: 2 });
}

test('a double click on Accept, Resolve, an event or Invite acts once', async () => {
  const { world, intro, writer, open } = await articleWith('Tides rise. Boats wait.');
  intro.suggestions.add('rise', 'fall');
  intro.suggestions.add('wait', 'sail');
  intro.feedback.add('One', 'Tides');
  intro.feedback.add('Two', 'Boats');
  const steps = [
    { event: 'next', from: 'a', to: 'b' },
    { event: 'next', from: 'b', to: 'c' },
  ];
  const machine = await writer.machine('order', { initial: 'a', transitions: steps });
  const page = await open('owner');
  const panel = page.locator('.panel');

  await doubleClick(button(panel, 'Accept').first(), () => expect.poll(() => button(panel, 'Accept').count()).toBe(1));
  await doubleClick(button(panel, 'Resolve').first(), () =>
    expect.poll(() => button(panel, 'Resolve').count()).toBe(1),
  );
  await visit(page, 'Workflow');
  await doubleClick(button(page, 'Next'), () => writer.waitFor(() => machine.state === 'b'));
  await visit(page, 'Team');
  await page.getByLabel('Name of the new member').fill('guest');
  await button(page, 'Invite').dblclick();
  await page.getByRole('textbox', { name: 'Link for guest' }).waitFor();

  await markOf(page).toBe('Saved');
  await writer.refresh();
  expect([intro.draft.get(), intro.feedback.unresolved().length]).toEqual(['Tides fall. Boats wait.', 1]);
  expect([machine.state, (await world.workspace.tokens.list('guest')).length]).toEqual(['b', 1]);
  expect(await page.getByRole('alert').innerText()).toBe('');
});
