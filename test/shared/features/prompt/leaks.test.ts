import { expect, test } from 'vitest';
import * as Y from 'yjs';
import { z } from 'zod';
import type { Operation } from '../../../../shared/protocol/operation.js';
import { fileUrl, hashOf } from '../../../support/files.js';
import { callAs } from '../../../support/http-caller.js';
import { OPERATIONS } from '../../../support/operations.js';
import { HIDDEN, MARKER, plant } from '../../../support/secrets.js';
import { joinStock, stockClient, until } from '../../../support/stock.js';
import { startWorld, type World } from '../../../support/world.js';

/** Writes that take a partition or a member. Aimed at what the caller may not read, each is refused. */
const WRITES = ['text.replace', 'text.rewrite', 'value.swap', 'once.begin', 'events.append', 'memory.forget'];
WRITES.push('history.restore', 'history.revert', 'partition.purge');

/** Runs every read of the table, so a new one is covered too, with and without naming what is hidden. */
async function askEverything(world: World, member: string, revision: number, writes: string[]): Promise<string> {
  const call = callAs(world, member);
  const always = {
    name: 'doc',
    key: 'doc',
    query: 'tide',
    pattern: 'e',
    since: 0,
    from: 0,
    to: 1,
    at: revision,
    limit: 100,
  };
  const edit = { quote: 'tide', replacement: '', base: 'tide', proposed: 'ebb', version: '', event: 1, id: 'x' };
  const aims = HIDDEN.map((partition) => ({
    partition,
    partitions: [partition],
    paths: [partition],
    state: [partition],
  }));
  const answers: unknown[] = [];
  for (const [name, { effect, input }] of Object.entries<Operation>(OPERATIONS)) {
    if (effect !== 'read' && !writes.includes(name)) continue;
    const shape = input instanceof z.ZodObject ? input.shape : {};
    const variants: object[] = effect === 'read' ? [{}, { at: undefined }, { query: undefined, to: revision }] : [];
    if (effect === 'read' && 'path' in shape)
      variants.push(...aims.map((aim) => ({ ...aim, name: undefined, path: 'doc' })), { name: undefined, path: 'doc' });
    if (effect === 'read') variants.push({ member: 'analyst', at: undefined }, { member: 'analyst', query: undefined });
    for (const variant of [
      ...variants,
      ...aims.map((aim) => ({ ...edit, ...aim, ...(name === 'history.revert' && { member: 'analyst' }) })),
    ]) {
      const fields = Object.entries({ ...always, ...variant }).filter(
        ([field, value]) => shape[field]?.safeParse(value).success,
      );
      const answer = await call(name as never, Object.fromEntries(fields) as never).catch((error) => error.toJSON());
      answers.push(answer);
    }
  }
  const headers = { authorization: `Bearer ${world.tokens[member]}` };
  for (const content of ['hiddenprivatefile', 'hiddenprivateimage', 'hiddenteamfile', 'hiddenteamimage']) {
    for (const partition of [...HIDDEN, 'shared']) {
      const url = fileUrl(world.url, { partition, hash: hashOf(Buffer.from(content)) });
      answers.push(await (await fetch(url, { headers })).text());
    }
  }
  return JSON.stringify(answers, (key, value) =>
    key === 'updates' ? value.map((update: string) => Buffer.from(update, 'base64').toString('latin1')) : value,
  );
}

test('nothing private or of a team reaches another member by any route, not even an owner', async () => {
  const world = await startWorld();
  await world.create(['analyst', 'mate', 'owner', 'viewer']);
  await world.workspace.call('team.add', { team: 'inner', members: ['analyst', 'mate', 'viewer'] });
  const outsiders = [await world.joinThroughRelay('owner'), await world.joinThroughRelay('viewer')];
  await world.workspace.call('team.remove', { team: 'inner', members: ['viewer'] });
  const stocks = [await joinStock(world, 'owner'), await joinStock(world, 'owner', 'ledger')];
  const insider = await world.joinThroughRelay('mate');
  const analyst = await world.join('analyst');
  await analyst.article.importMarkdown('# Tides\n\n## Intro\n\nThe tide rises.\n');

  const markers = await plant(world, analyst, insider.replica);
  await until(() => insider.relay.heard().includes('hiddenteamawareness'));
  await analyst.checkpoint('planted');
  const revision = await analyst.refresh();

  // The same questions do find the markers for the member who may read them, so the search can see a leak.
  const found = (await askEverything(world, 'analyst', revision, [])).match(MARKER);
  expect(markers.filter((marker) => !found?.includes(marker))).toEqual([
    'hiddenprivateawareness',
    'hiddenteamawareness',
  ]);

  const seen: Record<string, unknown> = {};
  outsiders.push(await world.joinThroughRelay('owner'));
  for (const [index, { replica, relay }] of outsiders.entries()) {
    const { name } = replica.member;
    await replica.refresh();
    seen[`context ${index}`] = [await replica.context({ query: 'tide', section: 'intro' }), await replica.changes(0)];
    seen[`replica ${index}`] = [replica.presence.get(), replica.inbox.get({ sent: true }), replica.ledger.toJSON()];
    if (index < 2) seen[`operations of ${name}`] = await askEverything(world, name, revision, WRITES);
    seen[`frames ${index}`] = relay.heard();
    expect(relay.heard()).toContain('The tide rises.');
  }
  for (const partition of HIDDEN) {
    const refused = stockClient(world, 'owner', partition);
    expect((await refused.closed()).code).toBe(4403);
    stocks.push(refused);
  }
  seen.stock = stocks.map(({ doc, awareness, closes }) => [
    Buffer.from(Y.encodeStateAsUpdate(doc)).toString('latin1'),
    [...awareness.getStates()],
    closes,
  ]);
  seen.export = [await world.workspace.exportMarkdown(), await world.workspace.read()];
  seen.logs = world.logs;
  // A team-mate reads the team and its own messages, and nothing else of the analyst's.
  const ofMate = insider.relay.heard() + (await askEverything(world, 'mate', revision, []));
  seen.mate = ofMate.replace(/hidden(team[a-z]+|subject|received|sent|toteam)/g, '');

  const leaks = Object.entries(seen).flatMap(([route, content]) =>
    [...new Set(JSON.stringify(content).match(MARKER))].map((marker) => `${route}: ${marker}`),
  );
  expect(leaks).toEqual([]);
  expect(analyst.private.text('doc').get()).toBe('tide hiddenprivatetext');
});
