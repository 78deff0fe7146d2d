import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { editorOn, p, text } from '../../support/editors.js';
import { documentsWith, editorOf, row } from './documents.js';
import { button, markOf, seriousFindings, visit } from './pages.js';

const chosen = (page: Page) =>
  expect.poll(async () => {
    const id = await page.getByRole('tree').getAttribute('aria-activedescendant');
    return page.locator(`#${id}`).getAttribute('aria-label');
  });

async function givePath(page: Page, path: string) {
  await page.getByRole('dialog').getByLabel('Path').fill(path);
  await page.keyboard.press('Enter');
}

test("an editor's rich text is shown as Markdown, and follows its changes", async () => {
  const { writer, open } = await documentsWith({ 'a.md': 'A' });
  const page = await open();
  editorOn(writer.shared.doc).set(p('Sail at ', text('dawn', 'bold'), ' <b>now</b>'));
  await row(page, 'default').click();
  await page.locator('.prose strong', { hasText: 'dawn' }).waitFor();
  await writer.shared.text('default').replace('dawn', 'dusk');
  await page.getByText('Sail at dusk <b>now</b>').waitFor();
  expect(await page.getByRole('main').getByRole('textbox').count()).toBe(0);
  await button(page, 'Document actions').waitFor();
  for (const idle of ['Suggest changes', 'Preview', 'Colour by author', 'Comments and versions'])
    expect(await button(page, idle).count()).toBe(0);
});

test('Home tells of suggestions and replies on rich text', async () => {
  const { writer, open } = await documentsWith({});
  editorOn(writer.shared.doc).set(p('Sail at ', text('dawn', 'bold')));
  const { comments, suggestions } = writer.shared.document('default');
  comments.add('Is it safe, @human?', 'Sail');
  suggestions.add('dawn', 'dusk');
  await writer.saved();
  const page = await open();
  await visit(page, 'Home');
  await page.getByRole('link', { name: 'Is it safe, @human?' }).waitFor();
  await page.getByRole('link', { name: '1 suggestion' }).click();
  await page.locator('.prose strong', { hasText: 'dawn' }).waitFor();
});

test('a person creates, writes, approves, moves, deletes and restores documents', async () => {
  const { writer, documents, open, paths } = await documentsWith({ 'notes/a.md': 'A', 'b.md': 'B' });
  const page = await open();
  await button(page, 'New document').click();
  for (const [path, reason] of Object.entries({ 'b.md': 'already', 'B.md': 'b.md', 'a:b': 'a:b' })) {
    await givePath(page, path);
    await page.getByRole('dialog').locator('.error', { hasText: reason }).waitFor();
    expect(await page.getByLabel('Path').inputValue()).toBe(path);
  }
  expect(await seriousFindings(page)).toEqual([]);
  await givePath(page, 'plan.md');
  await page.keyboard.type('Ship on Friday.');
  const plan = writer.shared.document('plan.md');
  await expect.poll(() => plan.get()).toBe('Ship on Friday.');
  await button(page, 'Approve').click();
  await expect.poll(() => plan.approval).toMatchObject({ by: 'human', changed: false });
  plan.comments.add('Which Friday?', 'Friday');
  await page.getByRole('complementary', { name: 'About this document' }).getByText('Which Friday?').waitFor();
  expect(await seriousFindings(page)).toEqual([]);

  await row(page, 'plan.md').dragTo(row(page, 'notes'));
  await paths().toEqual(['b.md', 'notes/a.md', 'notes/plan.md']);
  await button(page, 'Document actions').click();
  await button(page, 'Delete').click();
  await paths().toEqual(['b.md', 'notes/a.md']);
  await button(page, 'Undo').click();
  await editorOf(page, 'notes/plan.md').waitFor();

  await page.getByRole('navigation', { name: 'Folders' }).getByRole('link', { name: 'notes' }).click();
  await button(page, 'Folder actions').click();
  await button(page, 'Rename or move…').click();
  await givePath(page, 'old/notes');
  await page.getByRole('navigation', { name: 'Folders' }).getByRole('link', { name: 'old' }).click();
  await button(page, 'Actions for notes').click();
  await button(page, 'Delete…').click();
  await button(page.getByRole('dialog'), 'Delete').click();
  await paths().toEqual(['b.md']);
  await page.getByText('No documents here').waitFor();
  await documents.create('old/notes/plan.md', 'Another');
  await row(page, 'old').waitFor();
  await page.getByText('2 deleted documents').click();
  await button(page, 'Restore old/notes/plan.md').click();
  await givePath(page, 'back.md');
  await paths().toEqual(['b.md', 'back.md', 'old/notes/plan.md']);
  expect(plan.path).toBe('back.md');
});

test('an open document follows a rename with its cursor, and shows its text once it is deleted', async () => {
  const { writer, documents, open } = await documentsWith({ 'plan.md': 'Ship', 'other.md': 'Other' });
  const page = await open();
  await row(page, 'plan.md').click();
  await editorOf(page, 'plan.md').focus();
  await page.keyboard.press('End');
  await page.keyboard.type(' on');
  await Promise.all([documents.rename('plan.md', 'q4/launch.md'), documents.create('plan.md', 'A new plan')]);
  await editorOf(page, 'q4/launch.md').waitFor();
  await page.keyboard.type(' Friday');
  await expect.poll(() => writer.shared.document('q4/launch.md').get()).toBe('Ship on Friday');
  expect(page.url()).toContain('path=q4%2Flaunch.md');

  await row(page, 'other.md').click();
  await documents.rename('q4', 'q1');
  await row(page, 'q1').waitFor();
  await page.goBack();
  await editorOf(page, 'q1/launch.md').waitFor();
  await documents.delete('q1/launch.md');
  await page.getByText('writer deleted this document').waitFor();
  expect(await page.getByLabel('Its last text').inputValue()).toBe('Ship on Friday');
  await button(page, 'Restore').click();
  await editorOf(page, 'q1/launch.md').waitFor();
});

test('the keyboard works the tree, which draws only the visible ones of thousands of documents', async () => {
  const many = Array.from({ length: 2000 }, (_, nth) => [`logs/${nth}.md`, `Log ${nth}`]);
  const { documents, open } = await documentsWith({ ...Object.fromEntries(many), 'zebra.md': 'Z' });
  const page = await open();
  const press = async (...keys: string[]) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await page.getByRole('tree').focus();
  await press('ArrowDown', 'ArrowRight', 'ArrowRight', 'ArrowDown', 'ArrowDown');
  await chosen(page).toBe('2.md');
  await press('z', 'ArrowUp', 'Enter');
  await editorOf(page, 'logs/1999.md').waitFor();
  expect(await row(page, '1999.md').getAttribute('aria-setsize')).toBe('2000');
  expect(await page.getByRole('treeitem').count()).toBeLessThan(60);
  await press('F2');
  await page.keyboard.type('last');
  await press('Enter');
  await chosen(page).toBe('last.md');
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  await press('Delete');
  await expect.poll(() => documents.entries({ deleted: true }).map(({ path }) => path)).toEqual(['logs/last.md']);
  await chosen(page).toBe('zebra.md');
  await press('ArrowUp', 'ArrowLeft', 'Enter');
  await page.getByText('1–50 of 1,999').waitFor();
  await press('End');
  await chosen(page).toBe('Private');
  expect(await seriousFindings(page)).toEqual([]);
});

test('a viewer reads its teams’ documents and writes only private ones, and code is highlighted', async () => {
  const { world, open } = await documentsWith({ 'main.py': 'def tide():\n    return "high"  # at noon\n' });
  await world.workspace.teams.add('crew', ['viewer', 'writer']);
  const writer = await world.join('writer');
  await writer.team('crew').documents.create('rota.md', 'Ann on Monday');
  const page = await open('viewer', { colorScheme: 'dark' });
  await row(page, 'main.py').click();
  await page.locator('.code-keyword', { hasText: 'def' }).waitFor();
  expect(await seriousFindings(page)).toEqual([]);
  await row(page, 'Team crew').click();
  await page.getByRole('main').getByRole('link', { name: 'rota.md' }).waitFor();
  expect(await button(page, 'New document').count()).toBe(0);
  await row(page, 'Private').click();
  await button(page, 'New document').click();
  await page.keyboard.press('Enter');
  await page.keyboard.type('Mine');
  const viewer = await world.join('viewer');
  await expect.poll(() => viewer.private.document('untitled.md').get()).toBe('Mine');
});

test('with the server down, views open for the first time, a document is created, and a rename is refused', async () => {
  const { world, writer, open } = await documentsWith({ 'a.md': 'A' });
  const page = await open();
  await page.evaluate(() => navigator.serviceWorker.ready);
  await markOf(page).toBe('Saved');
  await world.stop();
  await page.reload();
  await visit(page, 'State');
  await page.getByRole('heading', { name: 'State' }).waitFor();
  await visit(page, 'Documents');
  await button(page, 'New document').click();
  await givePath(page, 'offline.md');
  await page.keyboard.type('Kept');
  await button(page, 'Document actions').click();
  await button(page, 'Rename or move…').click();
  await givePath(page, 'later.md');
  await page.getByRole('dialog').getByText('You are offline').waitFor();
  await world.restart();
  await markOf(page).toBe('Saved');
  await page.keyboard.press('Enter');
  await expect.poll(() => writer.shared.document('later.md').get()).toBe('Kept');
});

test.each([
  ['Makefile', 'all:\n\tcc a.c', '\ncc b.c', 'all:\n\tcc a.c\n\tcc b.c'],
  ['a.py', 'def f():\n    pass\n\ndef g():', '\nrun()', 'def f():\n    pass\n\ndef g():\n    run()'],
  ['a.js', 'if (a) {\n\tb();\n}', '\nif (c) {\nd();\n}', 'if (a) {\n\tb();\n}\nif (c) {\n\td();\n}'],
])('new lines of %s are indented as its own are, also as a suggestion', async (path, text, keys, typed) => {
  const { writer, open } = await documentsWith({ [path]: text });
  const document = writer.shared.document(path);
  const page = await open();
  await row(page, path).click();
  if (path !== 'Makefile') await page.locator('.code-keyword').first().waitFor();
  await button(page, 'Suggest changes').click();
  await editorOf(page, path).press('ControlOrMeta+End');
  await page.keyboard.type(keys);
  await expect.poll(() => text + document.suggestions.get()[0]?.proposed).toBe(typed);
  expect(document.get()).toBe(text);
  await button(page, 'Accept').click();
  await expect.poll(() => document.get()).toBe(typed);
});

test('links lead to documents, headings and anchors from the editor, and for a viewer at a plain click', async () => {
  const filler = 'A wave breaks.\n\n'.repeat(200);
  const { open } = await documentsWith({
    'README.md': 'Read [the guide](docs/guide.md#set-up).',
    'docs/guide.md': `${filler}## Set \`up\`\n\nSee [the end](#end).\n\n${filler}<a id="end"></a>\nOne<br>two`,
  });
  for (const [member, modifiers] of [
    ['human', ['ControlOrMeta']],
    ['viewer', []],
  ] as const) {
    const page = await open(member);
    const follow = (words: string) =>
      page
        .locator('.cm-line span')
        .getByText(words, { exact: true })
        .click({ modifiers: [...modifiers] });
    const revealed = () => expect.poll(async () => (await page.locator('.revealed').allTextContents()).join(''));
    await row(page, 'README.md').click();
    await follow('the guide');
    await revealed().toBe('## Set `up`');
    await follow('the end');
    await revealed().toBe('<a id="end"></a>');

    await button(page, 'Preview').click();
    await page.getByRole('link', { name: 'the end' }).click();
    const last = page.locator('.prose > p').last();
    expect((await last.innerText()).trim()).toBe('One\ntwo');
    await expect.poll(async () => (await last.boundingBox())?.y).toBeLessThan(860);
    // Its cursor would split the link's words in the next page.
    await page.close();
  }
});

test('two people and a streaming agent write one document through a restart of the server', async () => {
  const { world, writer, open } = await documentsWith({ 'log.md': 'One:\nTwo:\nAgent:' });
  const log = writer.shared.document('log.md');
  const pages = [await open('human'), await open('commenter')];
  for (const [line, page] of pages.entries()) {
    await row(page, 'log.md').click();
    await editorOf(page, 'log.md').press('ControlOrMeta+Home');
    if (line) await page.keyboard.press('ArrowDown');
    await page.keyboard.press('End');
  }
  async function* tokens() {
    for (const word of [' ebb', ' flow', ' slack']) {
      yield word;
      await Promise.all([word === ' flow' && world.restart(), ...pages.map(({ keyboard }) => keyboard.type(word))]);
    }
  }
  await log.stream(tokens());

  await expect.poll(() => log.suggestions.get().map(({ proposed }) => proposed)).toEqual([' ebb flow slack']);
  const whole = ['One', 'Two', 'Agent'].map((name) => `${name}: ebb flow slack`);
  for (const page of pages) await expect.poll(() => page.locator('.cm-line').allTextContents()).toEqual(whole);
  await expect.poll(() => log.get()).toBe(whole.with(1, 'Two:').join('\n'));
});
