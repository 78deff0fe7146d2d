// `npm run fixtures` runs this file. It writes test/fixtures/<this release>/, whole or not at all.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { WebsocketProvider } from 'y-websocket';
import * as Y from 'yjs';
import type { Replica } from '../../client/index.js';
import { type Dial, systemDial } from '../../client/replica/dial.js';
import { VERSION } from '../../server/base/version.js';
import { writeSnapshotFolder } from '../../server/storage/snapshot/folder.js';
import { program, startPostgres } from '../server/cluster/services.mjs';
import { crashedCopy, inFile } from '../support/rows.js';
import { until } from '../support/stock.js';
import { storageOf } from '../support/storage.js';
import { notesIn } from '../support/wire.js';
import { scratchFolder, startWorld, WORKSPACE, type World, type WorldOptions } from '../support/world.js';
import { converse, type Recording } from './exchange.js';
import { bytesIn, FIXTURES, serveFolder, stopClocks, WRITTEN } from './fixtures.js';
import { tellStory } from './story.js';
import { STUDIO, startServices, syncCrew } from './studio/setup.js';
import { SMALL_LIMITS, tellStudioStory } from './studio/story.js';

const base64 = (bytes: Uint8Array) => Buffer.from(bytes).toString('base64');
const writeJson = (folder: string, name: string, value: unknown) =>
  writeFileSync(join(folder, name), `${JSON.stringify(value, null, 2)}\n`);

function recordingOf(url: string, protocols: string[]): Recording {
  const { pathname, search } = new URL(url);
  return { path: pathname + search, protocols, frames: [] };
}

/** A server that has written everything. */
async function filledWorld(store: WorldOptions) {
  const services = await startServices();
  const world = await startWorld({ ...store, ...services.options, limits: SMALL_LIMITS });
  await tellStory(world);
  await tellStudioStory(world, services);
  return world;
}

async function recordFolderAndSnapshots(folder: string) {
  const world = await filledWorld({ data: join(folder, 'sqlite') });
  for (const [name, path] of [
    [WORKSPACE, 'snapshot'],
    [STUDIO, 'studio.snapshot'],
  ]) {
    const { files } = await world.admin.workspace(name).snapshot({ history: true });
    await writeSnapshotFolder(join(folder, path), files);
  }
  await world.stop();
  writeJson(folder, 'sqlite.tokens.json', world.tokens);
}

/** A server that stops cleanly leaves nothing in its journal or its outbox. */
async function recordKilled(folder: string) {
  const world = await startWorld();
  await world.create(['ann']);
  const ann = await world.join('ann');
  for (const words of ['One.', ' Two.', ' Três.']) {
    ann.shared.text('notes').append(words);
    await ann.saved();
  }
  const copy = crashedCopy(world.data);
  // This also folds the write-ahead log into the file.
  inFile(copy, (sqlite) => {
    for (const table of ['journal', 'outbox']) expect(sqlite.prepare(`SELECT * FROM ${table}`).all()).not.toEqual([]);
  });
  cpSync(join(copy, 'coslate.db'), join(folder, 'killed/coslate.db'));
}

async function recordDump(folder: string) {
  const postgres = await startPostgres();
  onTestFinished(() => postgres.close());
  const world = await filledWorld({ database: postgres.url });
  await world.stop();
  const flags = ['--no-owner', '--no-privileges', '--inserts', '--rows-per-insert=1000'];
  const dump = execFileSync(program('pg_dump'), [...flags, postgres.url], { encoding: 'utf8', maxBuffer: 2 ** 26 });
  // Without psql's own commands and the newest setting, any client loads it into any version of Postgres.
  const lines = dump.split('\n').filter((line) => !/^(--|\\|SET transaction_timeout|$)/.test(line));
  writeFileSync(join(folder, 'postgres.sql'), `${lines.join('\n')}\n`);
  writeJson(folder, 'postgres.tokens.json', world.tokens);
}

async function recordReplica(folder: string) {
  const [world, dial] = [await serveFolder(folder), await systemDial()];
  const recordings: Recording[] = [];
  const recorder: Dial = (url, protocols, events) => {
    const recording = recordingOf(url, protocols);
    recordings.push(recording);
    const wire = dial(url, protocols, {
      opened: events.opened,
      received(frame) {
        recording.frames.push({ from: 'server', bytes: base64(frame) });
        events.received(frame);
      },
      closed(code, reason) {
        if (code !== 1006) recording.closed = { code, reason };
        events.closed(code, reason);
      },
    });
    return {
      send(frame) {
        recording.frames.push({ from: 'client', bytes: base64(frame) });
        wire.send(frame);
      },
      close: wire.close,
    };
  };
  await converse(recorder, world.url, world.tokens);
  writeJson(folder, 'replica.wire.json', recordings);
}

async function recordStock(folder: string) {
  const world = await serveFolder(folder);
  let recording: Recording;
  class Recorder extends WebSocket {
    constructor(url: string) {
      super(url);
      recording = recordingOf(url, []);
      this.on('message', (frame) => recording.frames.push({ from: 'server', bytes: base64(frame) }));
    }
    send(frame: Uint8Array) {
      recording.frames.push({ from: 'client', bytes: base64(frame) });
      super.send(frame);
    }
  }
  const doc = new Y.Doc();
  doc.getText('text:scratch').insert(0, 'Typed offline');
  const options = { params: { token: world.tokens.human }, disableBc: true, WebSocketPolyfill: Recorder };
  const provider = new WebsocketProvider(
    `${world.url.replace('http', 'ws')}/sync`,
    `${WORKSPACE}/shared`,
    doc,
    options,
  );
  onTestFinished(() => doc.destroy());
  await until(() => provider.synced);
  provider.awareness.setLocalState({ user: { name: 'human' }, presence: { status: 'typing' } });
  doc.getText('text:notes').insert(0, 'Früh: ');
  await until(async () => (await notesIn(world)).startsWith('Früh'));
  writeJson(folder, 'stock.wire.json', recording);
  provider.destroy();
}

/** The storage of a replica that closed with these writes unsaved. */
async function storageAfter(world: World, member: string, workspace: string, write: (me: Replica) => void) {
  const records = new Map<string, Uint8Array>();
  const { replica, offline } = await world.joinThroughRelay(member, { workspace, storage: storageOf(records) });
  await offline();
  // Without a listener, it would print what it has not saved.
  replica.on('error', () => {});
  write(replica);
  await replica.close({ timeoutMs: 1 }).catch(() => {});
  return Object.fromEntries([...records].map(([key, bytes]) => [key, base64(bytes)]));
}

async function recordStorage(folder: string) {
  const record = async (file: string, member: string, workspace: string, write: (me: Replica) => void) =>
    writeJson(folder, file, await storageAfter(await serveFolder(folder), member, workspace, write));
  await record('replica.storage.json', 'human', WORKSPACE, (me) => {
    me.shared.text('notes').append(' Écrit hors ligne.');
    me.private.value('mood').set('hopeful');
  });
  await record('studio.bot.storage.json', 'bot', STUDIO, ({ shared }) => {
    shared.document('log.md').append(' Stars at midnight.');
    shared.document('offline.md').append('Written at sea.');
  });
  await record('studio.critic.storage.json', 'critic', STUDIO, ({ shared }) => {
    shared.document('log.md').comments.add('Heavy?', 'Rain');
    shared.document('log.md').suggestions.add('nine', 'eight');
  });
}

async function recordSyncedFolder(folder: string) {
  const synced = join(folder, 'synced');
  await syncCrew(await serveFolder(folder), synced);
  // It would keep the state out of git.
  rmSync(join(synced, '.coslate-sync/.gitignore'));
}

/** The tests of `test/surface` hold these reports to the built product. */
function recordSurface(folder: string) {
  cpSync(join(import.meta.dirname, '../surface/reports'), join(folder, 'surface'), { recursive: true });
}

test(`write the fixtures of ${VERSION}`, async () => {
  const target = join(FIXTURES, VERSION);
  if (existsSync(target) && process.env.OVERWRITE !== '1') {
    throw new Error(
      `The fixtures of ${VERSION} exist. Raise the version in package.json, or set OVERWRITE=1 if it was never released.`,
    );
  }
  const folder = scratchFolder();
  stopClocks(WRITTEN);
  await recordFolderAndSnapshots(folder);
  for (const record of [recordKilled, recordDump, recordReplica, recordStock, recordStorage, recordSyncedFolder])
    await record(folder);
  recordSurface(folder);
  const withPaths = Object.entries(bytesIn(folder)).filter(([, bytes]) =>
    [tmpdir(), process.cwd()].some((path) => bytes.includes(`${path}/`)),
  );
  expect(
    withPaths.map(([file]) => file),
    'these name a path of this machine',
  ).toEqual([]);
  rmSync(target, { recursive: true, force: true });
  cpSync(folder, target, { recursive: true });
});
