import { isDeepStrictEqual } from 'node:util';
import * as Y from 'yjs';
import type { Replica } from '../../client/replica.js';
import { CoslateError } from '../../shared/base/errors.js';
import type { DocumentEntry } from '../../shared/features/documents/listing.js';
import { foldersOf, foldPath, pathProblem } from '../../shared/features/documents/path.js';
import { Partition } from '../../shared/features/partition.js';
import type { Source } from '../../shared/state/source.js';
import { type DEEDS, decidedMark, RARE_DEEDS } from './deeds.js';
import type { Scenario } from './simulate.js';
import type { World } from './world.js';

/** Few, and apt to collide: by case, and as a file and a folder. */
const PATHS = ['a.md', 'A.md', 'b.md', 'dir', 'dir/a.md', 'DIR/b.md', 'new/a.md'];

/** A path that collides is refused as bad input, which is a surprise anywhere else. */
const mayCollide =
  (deed: (typeof DEEDS)[string]): (typeof DEEDS)[string] =>
  async (...given) => {
    try {
      await deed(...given);
    } catch (error) {
      if (!(error instanceof CoslateError && /not a valid path|is a folder/.test(error.message))) throw error;
    }
  };

/** A partition that has never been listed, so it owes nothing to the order in which its content came. */
function freshCopy(name: string, original: Y.Doc): Partition {
  const doc = new Y.Doc({ guid: name });
  Y.applyUpdate(doc, Y.encodeStateAsUpdate(original));
  // Reading needs nothing else of a Source.
  return new Partition({ name, doc, authorOf: () => '' } as Partial<Source> as Source);
}

/** Members create, edit, rename, delete and undelete documents at paths that collide. */
export function documentScenario(world: World): Scenario {
  const { random, model, trace } = world;
  const anyPath = () => random.pick(PATHS);
  /** The stock client types in `notes`, which has checks of its own. */
  const listed = ({ documents }: Partition) =>
    random.pick([anyPath(), ...documents.entries().flatMap(({ id, path }) => (id === 'notes' ? [] : path))]);
  /** What a subscriber of `shared` makes of the changes that it is told. */
  const heard = new Map<Replica, Map<string, DocumentEntry>>();

  const deeds: typeof DEEDS = {
    append: (agent, _me, partition) =>
      agent.merge('other', partition.name, ({ text }) => partition.document(listed(partition)).append(`${text}.\n`)),
    'write a plain text': (agent, _me, partition) =>
      agent.merge('other', partition.name, ({ text }) =>
        partition.text(random.pick([...PATHS, '../a:b'])).append(`${text}.\n`),
      ),
    async rewrite(agent, _me, partition) {
      const mark = decidedMark(agent, 'other', partition.name);
      await partition.document(listed(partition)).rewrite(async (read) => {
        await agent.process.sleep(random.below(60));
        return `${mark.text} leads.\n${read}`;
      });
      if (mark.revision === undefined) trace.broke('no silent loss', `The rewrite ${mark.text} is not stored.`);
    },
    create: (_agent, _me, { documents }) => documents.create(anyPath()),
    rename: (_agent, _me, partition) => partition.documents.rename(listed(partition), anyPath()),
    delete: (_agent, _me, partition) => partition.documents.delete(listed(partition), { recursive: true }),
    async undelete(_agent, _me, partition) {
      const { documents } = partition;
      if (documents.entries({ deleted: true }).length === 0) await documents.delete(listed(partition));
      const [entry] = documents.entries({ deleted: true });
      return entry && documents.byId(entry.id).undelete();
    },
    subscribe(_agent, me) {
      if (heard.has(me)) return;
      const entries = new Map(me.shared.documents.entries().map((entry) => [entry.id, entry]));
      heard.set(me, entries);
      me.shared.documents.subscribe((_list, changes) => {
        for (const { before, after } of changes) {
          if (before !== entries.get((before ?? after)?.id ?? '')) trace.broke('convergence', 'A change was not told.');
          if (after) entries.set(after.id, after);
          else entries.delete(before?.id ?? '');
        }
      });
    },
    async 'list on the server'(_agent, me, { name: partition }) {
      const { documents, revision } = await me.call('document.list', { partition });
      const doc = model.docs.get(partition);
      if (
        revision === model.revision &&
        doc &&
        !isDeepStrictEqual(documents, freshCopy(partition, doc).documents.entries())
      )
        trace.broke('convergence', `The server's list of ${partition} differs from the log's.`);
    },
  };

  function check(me: Replica): void {
    for (const name of me.partitions) {
      const partition = me.partition(name);
      const entries = partition.documents.entries();
      if (!isDeepStrictEqual(entries, freshCopy(name, partition.doc).documents.entries()))
        trace.broke('convergence', `${me.member.name}'s list of ${name} differs from a fresh one.`);
      const files = entries.map(({ path }) => foldPath(path));
      const taken = new Set([...files, ...files.flatMap(foldersOf)]);
      if (
        entries.some(({ path }) => pathProblem(path)) ||
        taken.size !== files.length + new Set(files.flatMap(foldersOf)).size
      )
        trace.broke('convergence', `No folder can hold ${entries.map(({ path }) => path)}.`);
      if (model.rewound.has(name)) continue;

      const all = [...entries, ...partition.documents.entries({ deleted: true })];
      const written = model.marks.in(all.map(({ id }) => partition.text(id).get()));
      const proposed = model.marks.in(all.map(({ id }) => partition.documents.byId(id).suggestions.get()));
      const place = `${name}@${model.latest.partitions.get(name)?.generation}`;
      if (new Set(written).size < written.length) trace.broke('once only', `A write is in ${name} twice.`);
      for (const mark of model.marks.all.filter(({ kind, places }) => kind === 'other' && places.has(place))) {
        if (!written.includes(mark) && !proposed.includes(mark))
          trace.broke('no silent loss', `${mark.text} is in no document of ${name}, deleted or not.`);
      }
    }
    const told = heard.get(me);
    if (told && !isDeepStrictEqual(told, new Map(me.shared.documents.entries().map((entry) => [entry.id, entry]))))
      trace.broke('convergence', `${me.member.name}'s subscriber has another list than its replica.`);
  }

  const guarded = Object.entries(deeds).map(([name, deed]) => [name, mayCollide(deed)]);
  return { setUp: [], deeds: { ...Object.fromEntries(guarded), ...(random.chance(0.25) && RARE_DEEDS) }, check };
}
