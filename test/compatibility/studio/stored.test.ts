import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { cliFor } from '../../support/cli.js';
import { onSqlite } from '../../support/postgres.js';
import { startReceiver, told } from '../../support/receiver.js';
import { inFile } from '../../support/rows.js';
import { ADMIN_KEY, settle, startWorld } from '../../support/world.js';
import { copyOf, OPENED, readJson, serveFolder, stopClocks, storageIn } from '../fixtures.js';
import {
  expectStudio,
  expectStudioStore,
  expectStudioWritable,
  expectVectorsKept,
  expectWebhook,
  redirecting,
} from './contents.js';
import {
  ANNEX,
  joinStudio,
  LARGE_FILE,
  pattern,
  releasesWithStudio,
  STUDIO,
  startServices,
  syncCrew,
} from './setup.js';

describe.each(releasesWithStudio())('what %s wrote', (release) => {
  test('a data folder opens whole with its vectors, feed and webhook, and takes more writes', async () => {
    const [services, receiver, data] = [await startServices(), await startReceiver(), copyOf(release, 'sqlite')];
    inFile(data, (sqlite) => sqlite.exec(redirecting('webhooks', readJson(release, 'sqlite.tokens.json'), receiver)));
    const world = await serveFolder(release, { ...services.options, data });
    await expectStudio(world, services);
    expectVectorsKept(services);
    await expectStudioStore(world);
    expect(Buffer.compare(await world.admin.workspace(ANNEX).documents.download('large.bin'), LARGE_FILE)).toBe(0);
    await expectWebhook(world, receiver);
    await expectStudioWritable(world);
  });

  test('a snapshot loads whole with its records, files and history, and takes more writes', async () => {
    stopClocks(OPENED);
    const services = await startServices();
    const world = await startWorld(services.options);
    expect(await cliFor(world.url, ADMIN_KEY)('load', copyOf(release, 'studio.snapshot'))).toMatchObject({ code: 0 });
    for (const name of ['ada', 'bot'])
      world.tokens[name] = (await world.admin.workspace(STUDIO).tokens.create(name)).token;
    await expectStudio(world, services);
    await expectStudioWritable(world);
  });

  test('the database of a server that was killed has its last commits and their events', async () => {
    stopClocks(OPENED);
    onSqlite();
    const { admin, workspace } = await startWorld({ data: copyOf(release, 'killed') });
    expect((await workspace.read()).texts.notes).toBe('One. Two. Três.');
    expect((await admin.feed.read()).events.map(told)).toContain(
      'content.changed shared ann document=notes path=notes',
    );
  });

  test("an editor's and a commenter's storage open with the server down, and their unsaved writes land later", async () => {
    const world = await serveFolder(release);
    await world.stop();
    const open = (name: string) =>
      joinStudio(world, name, { storage: storageIn(release, `studio.${name}.storage.json`) });
    const [bot, critic] = [await open('bot'), await open('critic')];
    expect([bot.status, bot.hasUnsaved, critic.hasUnsaved]).toEqual(['offline', true, true]);
    expect(bot.tasks.get('fix').result).toBe('Welded');
    await world.restart();
    const ada = await joinStudio(world, 'ada');
    await settle(bot, critic, ada);

    const log = ada.shared.document('log.md');
    expect(log.blame().at(-1)).toMatchObject({ text: ' Stars at midnight.', author: 'bot' });
    expect(ada.shared.document('offline.md').get()).toBe('Written at sea.');
    expect(log.comments.get().at(-1)).toMatchObject({
      quote: 'Rain',
      comments: [{ author: 'critic', text: 'Heavy?' }],
    });
    expect(log.suggestions.get()).toMatchObject([{ author: 'critic', passage: { text: 'nine' }, proposed: 'eight' }]);
  });

  test('a synced folder goes on from what it last saw', async () => {
    const world = await serveFolder(release);
    const folder = copyOf(release, 'synced');
    const [watch, crew] = [join(folder, 'watch.md'), (await joinStudio(world, 'ada')).team('crew')];
    await crew.document('watch.md').replace('four', 'six');
    await crew.documents.delete('old.md');
    writeFileSync(watch, readFileSync(watch, 'utf8').replace('Soup', 'Stew'));
    rmSync(join(folder, 'flag.bin'));
    writeFileSync(join(folder, 'new.bin'), pattern(23));
    await syncCrew(world, folder);

    // With no state, it could not tell who changed what, and would bring both deleted files back.
    const merged = '# Watch\n\n- Ada until six\n\n# Meals\n\n- Stew\n';
    const after = (await joinStudio(world, 'ada')).team('crew');
    expect([readFileSync(watch, 'utf8'), after.document('watch.md').get()]).toEqual([merged, merged]);
    expect(after.documents.list().map(({ path }) => path)).toEqual(['new.bin', 'watch.md']);
  });
});
