import { expect, test } from 'vitest';
import { button, draftOf, visit } from './pages.js';
import { emptyWorkspace, expectAccessible, region } from './workspaces.js';

test('an empty workspace says how to begin, and how to connect an agent', async () => {
  const { world, open } = await emptyWorkspace();
  const page = await open('owner');

  for (const name of ['Write a document', 'Start an article']) await page.getByRole('link', { name }).waitFor();
  expect(await page.getByLabel('For an MCP host').inputValue()).toContain(`${world.url}/mcp`);
  await expectAccessible(page);
  await page.getByRole('link', { name: 'Add a task' }).click();
  await page.getByLabel('Title').fill('Begin');
  await button(page, 'Add task').click();
  await region(page, 'Ready').getByText('Begin').waitFor();
});

test('a workspace opens on what waits for this person, and each thing leads to its place', async () => {
  const { world, writer, open } = await emptyWorkspace();
  const human = await world.join('human');
  const plan = await human.shared.documents.create('plan.md', 'Sail at dawn.');
  const [asked, settled] = [plan.comments.add('Which day?', 'dawn'), plan.comments.add('Who comes?')];
  await human.saved();
  await writer.refresh();
  const theirs = writer.shared.document('plan.md');
  theirs.comments.reply(asked, 'On Friday.');
  theirs.comments.reply(settled, 'All of us.');
  theirs.comments.resolve(settled);
  theirs.suggestions.add('Sail', 'Row', { note: 'No wind.' });
  writer.shared.document('other.md').append('Not yours.');
  writer.shared.document('other.md').comments.add('A note to myself.');
  const intro = writer.article.add('Intro');
  intro.draft.append('Tides rise.');
  for (const event of ['research', 'draft', 'submit'] as const) await intro.send(event);
  await writer.tasks.add([
    { id: 'check', title: 'Check the hull', review: 'human' },
    { id: 'paint', title: 'Paint the hull' },
    { id: 'sign', title: 'Sign the papers', assignee: 'human' },
  ]);
  await (await writer.tasks.take({ id: 'check' }))?.finish('It is sound.');
  await (await writer.tasks.take({ id: 'paint' }))?.fail('No paint.');
  await writer.tasks.get('sign').comments.add('By noon, please.');
  await writer.send({ to: 'human', content: 'Ready for you' });
  const page = await open('human');

  const rows = (group: string) => expect.poll(() => region(page, group).locator('.need .grow').allInnerTexts());
  await rows('Reviews').toEqual(['Intro\nThis section waits for feedback.', 'Check the hull\nIt is sound.']);
  await rows('Failures').toEqual(['Paint the hull\nNo paint.']);
  await rows('Suggestions').toEqual(['plan.md\n1 suggestion: No wind.']);
  await rows('Replies').toEqual(['Sign the papers\nBy noon, please.', 'plan.md\nOn Friday.']);
  await rows('Messages').toEqual(['From writer\nReady for you']);
  await region(page, 'Your tasks').getByText('Sign the papers').waitFor();
  await expectAccessible(page);

  await page.getByText('On Friday.').click();
  await page.getByRole('textbox', { name: 'Text of plan.md' }).waitFor();
  await page.getByText('Which day?').waitFor();
  await page.goBack();
  await region(page, 'Reviews').getByText('Intro').click();
  await draftOf(page).waitFor();
  await page.goBack();
  await page.getByText('It is sound.').click();
  await button(page, 'Approve').click();
  await visit(page, 'Home');
  await rows('Reviews').toHaveLength(1);
  await intro.send('request_changes');
  await rows('Reviews').toEqual([]);

  const viewer = await open('viewer');
  await viewer.getByText('Nothing waits for you now.').waitFor();
});

test('Home’s badge counts from any view, and a reply that is put aside stays away until its thread goes on', async () => {
  const { world, writer, open } = await emptyWorkspace();
  const plan = await writer.shared.documents.create('plan.md', 'Sail at dawn.');
  const thread = plan.comments.add('Is that so, @viewer?');
  await writer.saved();
  const page = await open('viewer', '&view=team');
  const badge = () => expect.poll(() => page.getByRole('link', { name: 'Home' }).locator('.badge').allInnerTexts());

  await badge().toEqual(['1']);
  await visit(page, 'Home');
  await button(page, 'Put aside the reply on plan.md').click();
  await badge().toEqual([]);
  const elsewhere = await world.join('viewer');
  await elsewhere.waitFor(() => elsewhere.private.map('home/putAside').keys().length > 0);
  await page.reload();
  await page.getByText('Nothing waits for you now.').waitFor();
  plan.comments.reply(thread, 'Or at noon?');
  await region(page, 'Replies').getByText('Or at noon?').waitFor();
  await visit(page, 'Activity');
  await page.getByText('Or at noon?').waitFor();
  expect(await page.getByRole('main').innerText()).not.toContain('putAside');
});

test('a link without a view leads to the article when that is all there is, and an old view still opens', async () => {
  const { writer, open } = await emptyWorkspace();
  writer.article.add('Intro').draft.append('Tides rise.');
  await writer.saved();

  const page = await open('human');
  await draftOf(page).waitFor();
  await visit(page, 'Home');
  await page.getByText('Nothing waits for you now.').waitFor();
  await page.goto(page.url().replace('view=home', 'view=workflow'));
  await page.getByRole('heading', { name: 'Workflow' }).waitFor();
});
