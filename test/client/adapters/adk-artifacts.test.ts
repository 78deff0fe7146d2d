import {
  type BaseArtifactService,
  type Context,
  createEvent,
  FunctionTool,
  InMemoryArtifactService,
  LlmAgent,
} from '@google/adk';
import { expect, test, vi } from 'vitest';
import { CoslateArtifactService, CoslateSessionService, userWorkspace } from '../../../client/adapters/adk/index.js';
import { ANN, adkWorld, run, ScriptedModel } from '../../support/adk.js';
import { hashOf } from '../../support/files.js';

const picture = (text: string) => ({ inlineData: { mimeType: 'image/png', data: btoa(text) } });
const SHOT = { ...ANN, filename: 'shot.png' };
const HOME = userWorkspace(ANN.appName, ANN.userId);

test("versions, scopes, metadata and kinds of part are as in ADK's own service", async () => {
  const saves = [
    { ...SHOT, artifact: picture('x'.repeat(5_000_000)), customMetadata: { by: 'Ann', tags: [1, null] } },
    { ...SHOT, artifact: { text: '\ufeffCafé 🌊\r\n', thoughtSignature: 'AA==' } },
    { ...SHOT, sessionId: 'other', artifact: { inlineData: { mimeType: 'odd', data: '-_8', displayName: 'Odd' } } },
    { ...SHOT, sessionId: 'other', artifact: { inlineData: { data: 'hello' } } },
    { ...ANN, filename: 'Shot.png', artifact: picture('') },
    { ...ANN, filename: 'shot.png/../CON: x?', artifact: { fileData: { fileUri: 'gs://b/x', mimeType: 'video/mp4' } } },
    { ...ANN, filename: '__proto__', artifact: { text: 'odd' } },
    { ...ANN, filename: 'user:me', artifact: { text: 'one' } },
    { ...ANN, sessionId: 'other', filename: 'user:me', artifact: { text: 'two' } },
  ];
  async function story(service: BaseArtifactService) {
    const seen: unknown[] = [await service.listArtifactKeys(ANN), await service.loadArtifact(SHOT)];
    for (const save of saves) seen.push(await service.saveArtifact(save));
    await expect(service.saveArtifact({ ...SHOT, artifact: {} })).rejects.toThrow(/inline/);
    for (const where of [...saves, { ...SHOT, sessionId: 'none' }, { ...SHOT, userId: 'bob' }]) {
      seen.push(await service.listVersions(where));
      seen.push((await service.listArtifactVersions(where)).map(({ customMetadata }) => customMetadata));
      for (const version of [undefined, 0, 7, -1]) {
        seen.push(await service.loadArtifact({ ...where, version }));
        seen.push((await service.getArtifactVersion({ ...where, version }))?.version);
      }
    }
    for (const filename of ['shot.png', 'user:me', 'none', 'none']) {
      seen.push(await service.listArtifactKeys(ANN), await service.listArtifactKeys({ ...ANN, sessionId: 'other' }));
      await service.deleteArtifact({ ...ANN, filename });
    }
    return [...seen, await service.saveArtifact({ ...SHOT, artifact: { text: 'anew' } })];
  }

  const { server } = await adkWorld();
  expect(await story(new CoslateArtifactService(server))).toEqual(await story(new InMemoryArtifactService()));
});

test("a tool's artifact is a binary file that people can open, on the server that the environment names", async () => {
  const { world, server, service } = await adkWorld();
  expect(() => new CoslateArtifactService()).toThrow(/COSLATE_ADMIN_KEY/);
  vi.stubEnv('COSLATE_URL', server.url).stubEnv('COSLATE_ADMIN_KEY', server.adminKey);
  const artifactService = new CoslateArtifactService();
  vi.unstubAllEnvs();
  const execute = (_: unknown, context?: Context) => context?.saveArtifact('shot.png', picture('tide'));
  const tools = [new FunctionTool({ name: 'shoot', description: 'Shoots.', execute })];
  await service.createSession(ANN);

  const agent = new LlmAgent({ name: 'camera', tools, model: new ScriptedModel([{ name: 'shoot', args: {} }]) });
  const events = await run(service, agent, ANN, { artifactService });

  expect(events.map(({ actions }) => actions.artifactDelta)).toContainEqual({ 'shot.png': 0 });
  expect(await artifactService.getArtifactVersion(SHOT)).toMatchObject({ version: 0, mimeType: 'image/png' });
  const bytes = await world.admin.workspace(HOME).documents.download('artifacts/sessions/visit/shot.png');
  expect(Buffer.from(bytes).toString()).toBe('tide');
});

test('every version outlasts a prune, a purge, a fork and a snapshot, and a purge erases what was deleted or only staged', async () => {
  const { world, server } = await adkWorld();
  const service = new CoslateArtifactService(server);
  const words = ['a', 'b', 'c', 'd'];
  const versions = await Promise.all(words.map((word) => service.saveArtifact({ ...SHOT, artifact: picture(word) })));
  await service.saveArtifact({ ...ANN, filename: 'old', artifact: picture('deleted') });
  await service.deleteArtifact({ ...ANN, filename: 'old' });
  const refused = service.saveArtifact({ ...ANN, filename: 'x'.repeat(2000), artifact: picture('staged') });
  await expect(refused).rejects.toMatchObject({ code: 'invalid_input' });
  const home = world.admin.workspace(HOME);
  expect((await home.call('document.list', {})).documents).toHaveLength(1);

  await home.call('history.prune', { before: (await home.call('workspace.head', {})).revision });
  await home.call('partition.purge', { partition: 'shared' });
  await world.admin.forkWorkspace(HOME, userWorkspace(ANN.appName, 'twin'));
  for (const history of [false, true])
    await world.admin.loadWorkspace(await home.snapshot({ history }), { as: userWorkspace(ANN.appName, `${history}`) });

  for (const userId of [ANN.userId, 'twin', 'false', 'true']) {
    const loaded = await Promise.all(versions.map((version) => service.loadArtifact({ ...SHOT, userId, version })));
    expect(loaded).toEqual(words.map(picture));
  }
  for (const word of ['deleted', 'staged']) {
    const asked = home.call('document.download', { hash: hashOf(Buffer.from(word)) });
    await expect(asked).rejects.toMatchObject({ code: 'not_found' });
  }
});

test("an event's photo may be larger than a value, and lasts as long as its session", async () => {
  const { server, world } = await adkWorld();
  const [service, photo] = [new CoslateSessionService(server), picture('x'.repeat(5_000_000))];
  const event = createEvent({ author: 'user', content: { parts: [photo, { text: '\ufeffé'.repeat(50_000) }, photo] } });
  const session = await service.createSession(ANN);
  const home = world.admin.workspace(HOME);
  const file = { partition: 'shared', hash: hashOf(Buffer.from(photo.inlineData.data)) };

  for (const _ of [1, 2]) await service.appendEvent({ session, event });
  await home.call('partition.purge', { partition: 'shared' });
  expect((await service.getSession(ANN))?.events).toEqual([event]);

  await service.deleteSession(ANN);
  await home.call('partition.purge', { partition: 'shared' });
  await service.createSession(ANN);
  const dangling = { id: ANN.sessionId, event: { id: 'e', timestamp: 1, coslateFiles: [file.hash] } };
  await expect(home.call('session.append', dangling)).rejects.toThrow(/does not have the bytes/);
});
