import { Uploads } from '../../server/dispatch/uploads.js';
import { credentialOf } from '../../server/engine/admission/access.js';
import { isBlob, readBlob } from '../../server/storage/records.js';
import { CoslateError } from '../../shared/base/errors.js';
import { catalogOf } from '../../shared/features/documents/catalog.js';
import { hashOf } from '../support/files.js';
import type { Agent } from './agent.js';
import { DEEDS } from './deeds.js';
import type { Server } from './server.js';
import type { Scenario } from './simulate.js';
import { WORKSPACE, type World } from './world.js';

const PATHS = ['a.png', 'b.png', 'shots/c.png'];
/** Every file's bytes begin with this. */
const SIGNATURE = 'PNG-content';

/** Members upload, copy, move and delete binary files, while history is restored, reverted, pruned and purged. */
export function withFiles(world: World): Scenario {
  const { random, model, trace, disk } = world;
  /** By partition, the hashes that it has shown since it began or was purged, each with the last revision that did. */
  const shown = new Map<string, Map<string, number>>();
  const acknowledged: { hash: string; revision: number }[] = [];
  const committed = new Set<string>();
  const stored = () =>
    disk.blobs.allRecords().flatMap(({ stream, content }) => (isBlob(content) ? `${stream} ${content.hash}` : []));

  world.observer = {
    stored({ revision, erases }) {
      for (const name of erases) shown.delete(name);
      for (const [name, doc] of model.docs) {
        const catalog = catalogOf({ name, doc });
        const hashes = shown.get(name) ?? new Map();
        shown.set(name, hashes);
        for (const id of catalog.ids()) {
          const { file, deletion } = catalog.facts(id) ?? {};
          if (!file || deletion) continue;
          hashes.set(file.hash, revision);
          committed.add(`${revision} ${file.hash}`);
        }
      }
    },
    wiretap: () => (frame) => {
      if (Buffer.from(frame).includes(SIGNATURE)) trace.broke('isolation', 'A socket carried the bytes of a file.');
    },
  };

  /** Runs work on the server as an HTTP request does. It gives nothing if the server dies. */
  function onServer<T>(agent: Agent, work: (server: Server, credential) => Promise<T>): Promise<T | undefined> {
    const server = world.network.listener as Server;
    if (!server.process.alive) return Promise.resolve(undefined);
    const died = new Promise<undefined>((resolve) => server.process.atExit(() => resolve(undefined)));
    return Promise.race([died, work(server, credentialOf(world.tokens.get(agent.name) ?? ''))]);
  }

  const upload: (typeof DEEDS)[string] = async (agent, _me, { name: partition, documents }) => {
    const [path, bytes] = [random.pick(PATHS), Buffer.from(`${SIGNATURE} ${random.below(8)}`)];
    const replaces = random.chance(0.3) ? (documents.entry(path)?.hash ?? null) : undefined;
    const isCut = random.chance(0.1);
    async function* chunks() {
      yield bytes.subarray(0, 4);
      await world.network.listener.process.sleep(random.below(30));
      if (isCut) throw new CoslateError('aborted', 'A simulated cut.');
      yield bytes.subarray(4);
    }
    const request = (hash: string) => ({ name: 'document.upload', input: { partition, path, hash, replaces } });
    const answer = await onServer(agent, ({ registry, dispatcher }, credential) =>
      new Uploads(registry, dispatcher).answer({
        workspace: WORKSPACE,
        credential,
        partition,
        chunks: chunks(),
        request,
      }),
    );
    if (answer?.error) throw CoslateError.from(answer.error);
    if (answer) acknowledged.push({ hash: hashOf(bytes), revision: answer.output.revision });
  };

  const download: (typeof DEEDS)[string] = async (agent, me, { name: partition }) => {
    const { hash, bytes: size } = await me.call('document.download', { partition, path: random.pick(PATHS) });
    const parts = await onServer(agent, async ({ registry }) => {
      const all: Uint8Array[] = [];
      for await (const part of readBlob((await registry.get(WORKSPACE)).log, { hash, size })) all.push(part);
      return all;
    });
    if (!parts) return;
    trace.note('downloaded');
    if (hashOf(Buffer.concat(parts)) !== hash) trace.broke('no silent loss', `The file ${hash} came back changed.`);
  };

  const earlier = () => Math.max(1, model.revision - random.below(6));
  return {
    setUp: [],
    deeds: {
      upload,
      'upload again': upload,
      'upload once more': upload,
      download,
      copy: (_, me, { documents }) =>
        documents.copy(random.pick(PATHS), random.pick(PATHS), { from: random.pick(me.partitions) }),
      move: (_, __, { documents }) => documents.rename(random.pick(PATHS), random.pick(PATHS)),
      delete: (_, __, { documents }) => documents.delete(random.pick(PATHS), { discard: random.chance(0.3) }),
      undelete: (_, __, { documents }) => documents.undelete(random.pick(PATHS)),
      restore: (_, me, { name: partition }) => me.restore(earlier(), { partition }),
      revert: (_, me, { name: partition }) => me.revert(me.member.name, earlier(), { partition }),
      purge: (_, me, { name }) => me.purge(name),
      prune: () => (world.network.listener as Server).administer('history.prune', { before: earlier() }),
      push: DEEDS.push,
    },
    check() {
      const [records, start] = [stored(), disk.startOf(WORKSPACE)];
      for (const [name, hashes] of shown) {
        for (const [hash, revision] of hashes) {
          const isKept = records.includes(`${name} ${hash}`);
          if (!isKept) trace.note('collected');
          if (revision >= start && !isKept)
            trace.broke('no silent loss', `${name} shows ${hash} at revision ${revision}, and lacks its bytes.`);
        }
      }
      for (const [name = '', hash = ''] of records.map((record) => record.split(' ')))
        if (!shown.get(name)?.has(hash))
          trace.broke('erasure', `${name} keeps ${hash}, which its history never shows.`);
      for (const { hash, revision } of acknowledged)
        if (!committed.has(`${revision} ${hash}`))
          trace.broke('no silent loss', `${hash} is not in revision ${revision}.`);
    },
  };
}
