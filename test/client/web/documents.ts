import type { BrowserContextOptions, Page } from 'playwright-core';
import { expect } from 'vitest';
import { inviteLink } from '../../../client/index.js';
import { startWorld, WORKSPACE } from '../../support/world.js';
import { newPage, visit } from './pages.js';

/** A workspace with shared documents by the agent `writer`. `open` shows the top folder. */
export async function documentsWith(texts: Record<string, string>) {
  const world = await startWorld();
  await world.create(['human', 'writer', 'viewer', 'commenter']);
  const writer = await world.join('writer');
  writer.transact(() => {
    for (const [path, text] of Object.entries(texts)) writer.shared.document(path).append(text);
  });
  await writer.saved();
  async function open(member = 'human', options: BrowserContextOptions = {}) {
    const page = await newPage(options);
    await page.goto(inviteLink(world.url, WORKSPACE, world.tokens[member] ?? ''));
    await visit(page, 'Documents');
    await page.getByRole('tree').waitFor();
    return page;
  }
  const paths = () => expect.poll(() => writer.shared.documents.list().map(({ path }) => path));
  return { world, writer, documents: writer.shared.documents, open, paths };
}

export const row = (page: Page, name: string) => page.getByRole('treeitem', { name, exact: true });
export const editorOf = (page: Page, path: string) => page.getByRole('textbox', { name: `Text of ${path}` });
