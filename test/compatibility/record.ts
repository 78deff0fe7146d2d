// `npm run fixtures` runs this file. It writes test/fixtures/<this release>/, whole or not at all.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { WebsocketProvider } from 'y-websocket';
import * as Y from 'yjs';
import { type Dial, systemDial } from '../../client/replica/dial.js';
import { VERSION } from '../../server/base/version.js';
import { writeSnapshotFolder } from '../../server/storage/snapshot/folder.js';
import { program, startPostgres } from '../server/cluster/services.mjs';
import { until } from '../support/stock.js';
import { storageOf } from '../support/storage.js';
import { notesIn } from '../support/wire.js';
import { scratchFolder, startWorld, WORKSPACE } from '../support/world.js';
import { converse, type Recording } from './exchange.js';
import { FIXTURES, serveFolder, stopClocks, WRITTEN } from './fixtures.js';
import { tellStory } from './story.js';

const base64 = (bytes: Uint8Array) => Buffer.from(bytes).toString('base64');
const writeJson = (folder: string, name: string, value: unknown) =>
  writeFileSync(join(folder, name), `${JSON.stringify(value, null, 2)}\n`);

function recordingOf(url: string, protocols: string[]): Recording {
  const { pathname, search } = new URL(url);
  return { path: pathname + search, protocols, frames: [] };
}

async function recordFolderAndSnapshot(folder: string) {
  const world = await startWorld({ data: join(folder, 'sqlite') });
  await tellStory(world);
  await writeSnapshotFolder(join(folder, 'snapshot'), (await world.workspace.snapshot({ history: true })).files);
  await world.stop();
  writeJson(folder, 'sqlite.tokens.json', world.tokens);
}

async function recordDump(folder: string) {
  const postgres = await startPostgres();
  onTestFinished(() => postgres.close());
  const world = await startWorld({ database: postgres.url });
  await tellStory(world);
  await world.stop();
  const flags = ['--no-owner', '--no-privileges', '--inserts', '--rows-per-insert=1000'];
  const dump = execFileSync(program('pg_dump'), [...flags, postgres.url], { encoding: 'utf8' });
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

async function recordStorage(folder: string) {
  const world = await serveFolder(folder);
  const records = new Map<string, Uint8Array>();
  const { replica, offline } = await world.joinThroughRelay('human', { storage: storageOf(records) });
  await offline();
  replica.shared.text('notes').append(' Écrit hors ligne.');
  replica.private.value('mood').set('hopeful');
  await replica.close({ timeoutMs: 1 }).catch(() => {});
  writeJson(
    folder,
    'replica.storage.json',
    Object.fromEntries([...records].map(([key, bytes]) => [key, base64(bytes)])),
  );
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
  for (const record of [recordFolderAndSnapshot, recordDump, recordReplica, recordStock, recordStorage])
    await record(folder);
  rmSync(target, { recursive: true, force: true });
  cpSync(folder, target, { recursive: true });
});
