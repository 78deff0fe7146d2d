import type { DocumentEntry, Partition, Replica } from '../../index.js';
import { assertOnline } from '../ui/actions.js';
import { saveFile } from '../ui/files.js';
import { counted } from '../ui/format.js';
import { canWrite } from '../ui/live.js';
import { ask, toast } from '../ui/notices.js';
import { askPath } from './path-dialog.js';
import { baseNameOf, goTo, isFolder, isUnder, type Place, within } from './places.js';

/** The partition and path of the document that was last created here, until its editor has taken the cursor. */
export const fresh = new Set<string>();

/** It is written on this device first, so it works offline and the first key lands in it. */
export async function create(me: Replica, { partition, path: folder }: Place): Promise<void> {
  const { documents } = partition;
  let name = 'untitled.md';
  for (let nth = 2; documents.entry(within(folder, name)); nth++) name = `untitled-${nth}.md`;
  const path = await askPath({
    title: 'New document',
    action: 'Create',
    initial: within(folder, name),
    apply(path) {
      if (documents.entry(path)) throw new Error(`There is a document at “${path}” already. Choose another path.`);
      partition.document(path).append('');
    },
  });
  if (!path) return;
  fresh.add(`${partition.name}/${path}`);
  goTo(me, { partition, path });
}

/** Gives a function that moves what is at a place now. For a document that holds even if it is renamed meanwhile. */
function mover(me: Replica, { partition, path }: Place): (to: string) => Promise<void> {
  const entry = partition.documents.entry(path);
  return async (to) => {
    if (to === path) return;
    assertOnline(me);
    await (entry ? partition.documents.byId(entry.id).rename(to) : partition.documents.rename(path, to));
  };
}

export async function rename(me: Replica, place: Place): Promise<void> {
  const title = `Rename or move “${baseNameOf(place.path)}”`;
  await askPath({ title, action: 'Save', initial: place.path, apply: mover(me, place) });
}

export async function moveInto(me: Replica, place: Place, folder: string): Promise<void> {
  const to = within(folder, baseNameOf(place.path));
  await mover(me, place)(to);
  toast(`Moved “${baseNameOf(to)}” to ${folder ? `“${folder}”` : 'the top'}.`, {
    label: 'Undo',
    run: () => mover(me, { ...place, path: to })(place.path),
  });
}

/** Brings a deleted document back, and asks for another path if its own has been used again. */
export async function restore(me: Replica, { documents }: Partition, id: string): Promise<void> {
  const document = documents.byId(id);
  const undelete = (to?: string): Promise<void> => {
    assertOnline(me);
    return document.undelete(to === undefined ? {} : { to });
  };
  if (!document.deleted) return;
  const { path } = document;
  if (!documents.entry(path)) return undelete();
  await askPath({ title: `“${path}” is taken. Restore it as…`, action: 'Restore', initial: path, apply: undelete });
}

export async function remove(me: Replica, { partition, path }: Place): Promise<void> {
  const { documents } = partition;
  assertOnline(me);
  const entry = documents.entry(path);
  const doomed = (): DocumentEntry[] => (entry ? [entry] : documents.entries().filter((it) => isUnder(it.path, path)));
  if (!entry) {
    const body = <p>It holds {counted(doomed().length, 'document')}. You can restore what you delete.</p>;
    if (!(await ask({ title: `Delete the folder “${baseNameOf(path)}”?`, body, action: 'Delete' }))) return;
    assertOnline(me);
  }
  const ids = doomed().map(({ id }) => id);
  await (entry ? documents.byId(entry.id).delete() : documents.delete(path, { recursive: true }));
  toast(`Deleted “${baseNameOf(path)}”.`, {
    label: 'Undo',
    async run() {
      for (const id of ids) await restore(me, partition, id);
    },
  });
}

export async function download(me: Replica, { partition, path }: Place): Promise<void> {
  if (!partition.documents.entry(path)?.binary) return saveFile(baseNameOf(path), partition.document(path).get());
  assertOnline(me);
  saveFile(baseNameOf(path), await new Response(await partition.documents.downloadStream(path)).blob());
}

/** What a menu offers for a document or a folder. */
export function itemsFor(me: Replica, place: Place, isDocument = !isFolder(place)) {
  const writable = canWrite(me, place.partition) && place.path !== '';
  return [
    isDocument && (['Download', () => download(me, place)] as const),
    writable && (['Rename or move…', () => rename(me, place)] as const),
    writable && ([isDocument ? 'Delete' : 'Delete…', () => remove(me, place)] as const),
  ];
}
