import { readFile } from 'node:fs/promises';
import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { documentsWith, editorOf, row } from './documents.js';
import { button, seriousFindings } from './pages.js';

/** One pixel. */
const PNG = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==',
  'base64',
);
const SCRIPT = '<script>localStorage.ran = true</script>';
const SVG = `<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7">${SCRIPT}</svg>`;

async function choose(page: Page, files: Record<string, Buffer | string>) {
  const [chooser] = await Promise.all([page.waitForEvent('filechooser'), button(page, 'Upload files').click()]);
  await chooser.setFiles(
    Object.entries(files).map(([name, content]) => ({ name, mimeType: '', buffer: Buffer.from(content) })),
  );
}

async function downloaded(page: Page) {
  await button(page, 'Document actions').click();
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    button(page.getByRole('banner'), 'Download').click(),
  ]);
  return [download.suggestedFilename(), await readFile(await download.path())];
}

const imageWidths = (page: Page) =>
  expect.poll(() =>
    page.locator('main img').evaluateAll((images: HTMLImageElement[]) => images.map((image) => image.naturalWidth)),
  );

test('uploaded texts become documents, other files keep their bytes, and nothing is replaced unasked', async () => {
  const { writer, documents, open, paths } = await documentsWith({ 'docs/plan.md': 'Old' });
  const page = await open();
  const noise = Buffer.from([0xe9, 0xf1, 0x41, 0xfe]);
  await choose(page, {
    'shot.png': PNG,
    'key.bin': noise,
    'bad:name.md': 'Refused',
    'empty.md': '',
    'latin.txt': Buffer.from('Un café.\r\n', 'latin1'),
  });
  await page.getByRole('dialog', { name: '1 file could not be uploaded' }).getByText('bad:name.md').waitFor();
  await button(page, 'Close').click();
  await paths().toEqual(['docs/plan.md', 'empty.md', 'key.bin', 'latin.txt', 'shot.png']);
  expect(writer.shared.document('latin.txt').get()).toBe('Un café.\n');

  const dataTransfer = await page.evaluateHandle(() => {
    const transfer = new DataTransfer();
    for (const name of ['plan.md', 'new.md']) transfer.items.add(new File(['Dropped'], name));
    return transfer;
  });
  await row(page, 'docs').dispatchEvent('drop', { dataTransfer });
  await button(page.getByRole('dialog', { name: 'Replace 1 document?' }), 'Cancel').click();
  await paths().toContain('docs/new.md');
  expect(writer.shared.document('docs/plan.md').get()).toBe('Old');
  await row(page, 'docs').dispatchEvent('drop', { dataTransfer });
  await button(page.getByRole('dialog'), 'Replace').click();
  await expect.poll(() => writer.shared.document('docs/plan.md').get()).toBe('Dropped');

  await row(page, 'key.bin').click();
  await page.getByText('Download it to open it').waitFor();
  expect(await downloaded(page)).toEqual(['key.bin', noise]);
  await row(page, 'shot.png').click();
  await imageWidths(page).toEqual([1]);
  expect(await seriousFindings(page)).toEqual([]);
  await documents.upload('shot.png', noise, { type: 'image/png' });
  await page.getByText('This image is damaged').waitFor();
  await documents.rename('shot.png', 'broken.png');
  await page.getByRole('heading', { name: 'broken.png' }).waitFor();
});

test('an uploaded HTML or SVG file never gets an address in the page’s origin at which it could run', async () => {
  const { documents, open } = await documentsWith({});
  await documents.upload('stored.svg', Buffer.from(SVG), { type: 'image/svg+xml' });
  await documents.upload('stored.html', Buffer.from(SCRIPT), { type: 'text/html' });
  const page = await open();
  await page.evaluate(() => {
    const create = URL.createObjectURL;
    URL.createObjectURL = (blob: Blob) => {
      sessionStorage.types = `${sessionStorage.types ?? ''} ${blob.type}`;
      return create(blob);
    };
  });
  await choose(page, { 'page.html': SCRIPT, 'logo.svg': SVG });
  for (const [name, content] of Object.entries({
    'page.html': SCRIPT,
    'logo.svg': SVG,
    'stored.html': SCRIPT,
    'stored.svg': SVG,
  })) {
    await row(page, name).click();
    await page.getByRole('heading', { name }).waitFor();
    await imageWidths(page).toEqual(content === SVG ? [7] : []);
    expect(await downloaded(page)).toEqual([name, Buffer.from(content)]);
  }
  expect(await page.evaluate(() => sessionStorage.types)).toBe(' application/octet-stream'.repeat(4));
  expect(await page.evaluate(() => localStorage.ran)).toBeUndefined();
});

test('relative links and images lead to other documents', async () => {
  const { documents, open } = await documentsWith({
    'README.md': '[Guide](docs/my%20guide.md#set-up) [Gone](gone.md) [Out](../README.md)',
    'docs/my guide.md': `![A shot](../shots/a.png) ![Logo](/logo.svg)\n\n${'Text.\n\n'.repeat(60)}## Set up\n\n[Shots](../shots/)`,
    'logo.svg': SVG,
  });
  await documents.upload('shots/a.png', PNG);
  const page = await open();
  await row(page, 'README.md').click();
  await editorOf(page, 'README.md').waitFor();
  await button(page, 'Preview').click();
  for (const [name, target] of Object.entries({ Gone: 'gone.md', Out: '../README.md' })) {
    await page.getByRole('link', { name, exact: true }).click();
    await page.getByText(`There is no document at “${target}”`).waitFor();
  }
  await page.getByRole('link', { name: 'Guide', exact: true }).click();
  await imageWidths(page).toEqual([1, 7]);
  await expect
    .poll(async () => (await page.getByRole('heading', { name: 'Set up' }).boundingBox())?.y)
    .toBeLessThan(860);
  await page.getByRole('link', { name: 'Shots', exact: true }).click();
  await page.getByRole('main').getByRole('link', { name: 'a.png' }).waitFor();
});
