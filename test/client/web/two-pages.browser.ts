import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { startRelay } from '../../support/relay.js';
import { articleWith, button, markOf } from './pages.js';

const SEEDS = (process.env.COSLATE_SEEDS ?? '1').split(',');
const STEPS = 60;

test.each(SEEDS)(
  'two pages that type, reorder, rename, go offline and reload keep every word, seed %s',
  async (seed) => {
    let drawn = 0;
    const pick = <T>(from: readonly T[]): T =>
      from[createHash('sha256').update(`${seed} ${drawn++}`).digest().readUInt32BE() % from.length] as T;
    const { world, writer, open } = await articleWith('\n');
    for (const title of ['Moon', 'Sun']) writer.article.add(title).draft.append('\n');
    await writer.saved();
    const ids = ['intro', 'moon', 'sun'];
    // Each person has a line of each draft, and carries on wherever their cursor was left.
    const people = await Promise.all(
      ['human', 'human2'].map(async (name, line) => {
        const relay = await startRelay(world.url);
        const page = await open(name, { url: relay.url });
        page.on('dialog', (dialog) => dialog.accept());
        await page.evaluate('navigator.serviceWorker.ready.then(() => {})');
        const typed = new Map(ids.map((id) => [id, '']));
        return { line, relay, page, typed, at: undefined as string | undefined };
      }),
    );
    const titles = new Map<string, string[]>();

    for (let step = 0; step < STEPS; step++) {
      const person = pick(people);
      const { page, relay, line, typed } = person;
      const id = pick(ids);
      const section = page.locator(`#section-${id}`);
      const action = pick([
        'type',
        'type',
        'type',
        'type',
        'jump',
        'move',
        'shuffle',
        'shuffle',
        'rename',
        'cut',
        'mend',
        'reload',
      ]);
      if (action === 'type' || action === 'jump') {
        if (action === 'jump' || !person.at) {
          await section.locator('.cm-content').focus();
          await page.keyboard.press('ControlOrMeta+Home');
          await page.keyboard.press(line ? 'ControlOrMeta+End' : 'End');
          person.at = id;
        }
        const word = `${'ab'[line]}${step} `;
        await page.keyboard.type(word);
        typed.set(person.at, typed.get(person.at) + word);
      } else if (action === 'shuffle') writer.article.section(id).move({ before: pick(ids) });
      else if (action === 'cut') relay.cut();
      else if (action === 'mend') relay.mend();
      else {
        person.at = undefined;
        if (action === 'reload') await page.reload();
        else if (action === 'move') {
          await section.getByRole('button', { name: 'Actions for' }).click();
          await button(section, pick(['Move up', 'Move down'])).click();
        } else {
          await section.getByLabel('Section title').fill(`Title ${step}`);
          await page.keyboard.press('Enter');
          titles.set(id, [...(titles.get(id) ?? []), `Title ${step}`]);
        }
      }
    }

    for (const { relay } of people) relay.mend();
    for (const { page } of people) await markOf(page).toBe('Saved');
    await writer.refresh();
    const { sections } = writer.article;
    expect(sections.map(({ id }) => id).sort()).toEqual(ids);
    for (const { id, title, draft } of sections) {
      expect(draft.get()).toBe(people.map(({ typed }) => typed.get(id)).join('\n'));
      expect(titles.get(id) ?? [title]).toContain(title);
    }
    for (const { page } of people)
      await expect
        .poll(() => page.locator('main .cm-line').allTextContents())
        .toEqual(sections.flatMap(({ draft }) => draft.get().split('\n')));
  },
);
