import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { button, visit } from './pages.js';
import { emptyWorkspace, expectAccessible } from './workspaces.js';

/** Each line, oldest first, with what went in [-…] and what came in [+…]. */
const linesOf = (page: Page) =>
  expect.poll(() =>
    page.locator('.feed > li > .grow').evaluateAll((lines) =>
      lines
        .toReversed()
        .map((line) => {
          const copy = line.cloneNode(true) as HTMLElement;
          for (const mark of copy.querySelectorAll('del, ins'))
            mark.replaceWith(`[${mark.tagName === 'DEL' ? '-' : '+'}${mark.textContent}]`);
          for (const block of copy.querySelectorAll('p, li')) block.prepend(' | ');
          return copy.textContent;
        })
        .filter((line) => !line.includes('added 6 members')),
    ),
  );
const lineOf = (page: Page, text: string) => page.locator('.feed > li', { hasText: text });

test('Activity shows a wipe apart from the good edits before it, and reverts its author from there', async () => {
  const { writer, open } = await emptyWorkspace();
  const intro = writer.article.add('Intro');
  for (const word of ['', 'Tides ', 'rise ', 'twice.']) {
    intro.draft.append(word);
    await writer.saved();
  }
  intro.draft.splice(0, intro.draft.get().length);
  await writer.saved();
  const page = await open('owner', '&view=activity');

  await linesOf(page).toEqual([
    'writer added the section Intro',
    'writer edited Intro | [+Tides rise twice.]',
    'writer deleted text from Intro | [-Tides rise twice.]',
  ]);
  await expectAccessible(page);
  await lineOf(page, 'deleted text').getByRole('link', { name: 'History' }).click();
  await page.locator('.past del').getByText('Tides rise twice.').waitFor();
  await expectAccessible(page);
  await page.goBack();
  await button(lineOf(page, 'deleted text'), 'Revert…').click();
  await button(page.getByRole('dialog'), 'Revert').click();
  await page.getByText('This changed Intro.').waitFor();
  await writer.waitFor(() => intro.draft.get() === 'Tides rise twice.');
  await linesOf(page).toContain('owner reverted a member’s changes | Intro | [+Tides rise twice.]');
});

test('Activity tells only what members did, to sections, state, documents and tasks', async () => {
  const { world, writer, open } = await emptyWorkspace();
  const [human, page] = await Promise.all([world.join('human'), open('viewer', '&view=activity')]);
  const step = async (action: () => unknown) => {
    await action();
    await Promise.all([writer.saved(), human.saved()]);
    await Promise.all([writer.refresh(), human.refresh()]);
  };
  const intro = writer.article.add('Intro');
  const plan = writer.shared.document('plan.md');
  for (const action of [
    () => {},
    () => intro.draft.append('Tides rise.'),
    () => intro.feedback.resolve(intro.feedback.add('How often?')),
    () => human.article.section('intro').remove(),
    () => writer.shared.value('tone').set('dry'),
    () => human.shared.value('tone').set('warm'),
    () => writer.shared.map('scores').set('ada', 3),
    () => writer.shared.documents.create('plan.md', 'Sail at dawn.'),
    () => plan.suggestions.add('dawn', 'no'),
    () => plan.suggestions.add('dawn', 'noon', { replaces: plan.suggestions.get()[0]?.id }),
    () => human.shared.document('plan.md').suggestions.accept(plan.suggestions.get().map(({ id }) => id)),
    () => plan.rename('launch.md'),
    () => human.shared.document('launch.md').approve('Sail at noon.'),
    () => writer.tasks.add({ id: 'check', title: 'Check it' }),
    () => writer.tasks.get('check').comments.add('First.'),
    async () => (await writer.tasks.take())?.finish('Fine.'),
    () => writer.tasks.archive(),
    async () => (await writer.tasks.fetch('check')).comments.add('Second.'),
    () => writer.tasks.add(Array.from({ length: 50 }, (_, nth) => ({ title: `Job ${nth}` }))),
  ])
    await step(action);

  await linesOf(page).toEqual([
    'writer added the section Intro',
    'writer edited Intro | [+Tides rise.]',
    'writer commented on Intro | How often?',
    'writer resolved a thread on Intro',
    'human removed the section Intro | [-Tides rise.]',
    'writer set tone | [+"dry"]',
    'human set tone | [-"dry"][+"warm"]',
    'writer changed scores | ada: [+3]',
    'writer created launch.md | [+Sail at dawn.]',
    'writer suggested a change to launch.md | [-dawn][+noon]',
    'human accepted a suggestion on launch.md | [-dawn][+noon]',
    'writer renamed launch.md | It was plan.md',
    'human approved launch.md',
    'writer added the task Check it',
    'writer commented on the task Check it | First.',
    'writer took the task Check it',
    'writer finished the task Check it | Fine.',
    'writer commented on the task Check it | Second.',
    expect.stringMatching(/^writer added 50 tasks .*Show 47 more$/),
  ]);
  expect(await button(page, 'Revert…').count()).toBe(0);
});

test('two members who type in one text at once keep a line each', async () => {
  const { world, writer, open } = await emptyWorkspace();
  const human = await world.join('human');
  const plan = await writer.shared.documents.create('plan.md', '\n');
  await human.refresh();
  for (const [nth, key] of [...'above'].entries()) {
    human.shared.document('plan.md').splice(nth, 0, key);
    await human.saved();
    plan.append('below'.charAt(nth));
    await writer.saved();
  }

  await linesOf(await open('viewer', '&view=activity')).toEqual([
    'writer created plan.md | [+¶]',
    'human edited plan.md | [+above]',
    'writer edited plan.md | [+below]',
  ]);
});

test('History offers a removed member, names a change to approvals alone, and takes tasks back only when asked', async () => {
  const { world, writer, open } = await emptyWorkspace();
  const plan = await writer.shared.documents.create('plan.md', 'Sail at dawn.');
  const task = await writer.tasks.add({ id: 'check', title: 'Check it' });
  await writer.checkpoint('before');
  await (await world.join('human')).shared.document('plan.md').approve('Sail at dawn.');
  await world.workspace.members.remove('human');
  await (await writer.tasks.take())?.finish();
  const page = await open('owner');
  await visit(page, 'History');
  const dialog = page.getByRole('dialog');

  await button(page, 'before').click();
  await page.getByLabel('Changes since').check();
  await page.locator('.past').getByText('approved version').waitFor();
  await button(page, 'Revert one member…').click();
  await button(page, 'human (removed)').click();
  await button(dialog, 'Revert').click();
  await page.getByText('This changed the approval of plan.md.').waitFor();
  await writer.waitFor(() => plan.approval === undefined);

  await button(page, 'before').click();
  await button(page, 'Restore').click();
  await button(dialog, 'Restore').click();
  await page.getByText('This changed the versions of plan.md.').waitFor();
  await writer.refresh();
  expect(task.status).toBe('done');
  await button(page, 'before').click();
  await button(page, 'Restore').click();
  await dialog.getByLabel('Take tasks back too').check();
  await button(dialog, 'Restore').click();
  await writer.waitFor(() => task.status === 'ready');
});
