import type { BrowserContextOptions, Page } from 'playwright-core';
import { expect } from 'vitest';
import { inviteLink } from '../../../client/index.js';
import { startWorld, WORKSPACE } from '../../support/world.js';
import { newPage, seriousFindings } from './pages.js';

/** An empty workspace, with its agent `writer` connected. */
export async function emptyWorkspace() {
  const world = await startWorld();
  await world.create(['human', 'human2', 'writer', 'viewer', 'commenter', 'owner']);
  const writer = await world.join('writer');
  /** Follows a member's invitation, and goes on to a place. */
  async function open(member: string, place = '', options?: BrowserContextOptions) {
    const page = await newPage(options);
    await page.goto(inviteLink(world.url, WORKSPACE, world.tokens[member] ?? ''));
    await page.getByRole('navigation', { name: 'Views' }).waitFor();
    if (place) {
      await page.waitForURL(/view=/);
      await page.goto(page.url().replace(/&view=.*/, place));
    }
    return page;
  }
  return { world, writer, open };
}

export const region = (page: Page, name: string) => page.getByRole('region', { name, exact: true });

/** It has no serious axe finding in light or dark, and fits a phone. */
export async function expectAccessible(page: Page) {
  expect(await seriousFindings(page)).toEqual([]);
  const size = page.viewportSize();
  await page.emulateMedia({ colorScheme: 'dark' });
  await page.setViewportSize({ width: 360, height: 700 });
  await page.waitForFunction(() => document.getAnimations().length === 0);
  expect(await seriousFindings(page)).toEqual([]);
  expect(await page.getByRole('main').evaluate(({ scrollWidth }) => scrollWidth)).toBeLessThanOrEqual(360);
  await page.emulateMedia({ colorScheme: 'light' });
  if (size) await page.setViewportSize(size);
}
