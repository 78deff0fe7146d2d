import type { Replica } from '../../index.js';
import { chooseFiles } from '../ui/files.js';
import { canWrite } from '../ui/live.js';
import { attempt } from '../ui/notices.js';
import { moveInto } from './actions.js';
import { isUnder, type Place, parentOf } from './places.js';
import type { Upload } from './upload.js';

/** It is loaded on demand, since the tables that detect an encoding are large. */
const upload = async (me: Replica, folder: Place, files: readonly Upload[]): Promise<void> =>
  (await import('./upload.js')).upload(me, folder, files);

export function chooseUploads(me: Replica, folder: Place): void {
  const named = (file: File): Upload => [file.name, file];
  chooseFiles({ multiple: true }, (files) => upload(me, folder, files.map(named)));
}

async function filesIn(entry: FileSystemEntry): Promise<Upload[]> {
  // The casts follow `isFile`. Chromium does not expose these classes to `instanceof`.
  if (entry.isFile) {
    const file = await new Promise<File>((give, fail) => (entry as FileSystemFileEntry).file(give, fail));
    return [[entry.fullPath.slice(1), file]];
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const files: Upload[] = [];
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((give, fail) => reader.readEntries(give, fail));
    if (batch.length === 0) return files;
    for (const child of batch) if (child.name !== '.git') files.push(...(await filesIn(child)));
  }
}

/** A drop's items can be read only during its event, so all are taken before anything is awaited. */
async function droppedFiles({ items }: DataTransfer): Promise<Upload[]> {
  const found = [...items].map((item): Promise<Upload[]> | Upload[] => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? filesIn(entry) : file ? [[file.name, file]] : [];
  });
  return (await Promise.all(found)).flat();
}

let dragged: Place | undefined;

/** The attributes of an element that stands for a document or a folder, and can be dragged into a folder. */
export const dragSource = (me: Replica, place: Place) => ({
  draggable: place.path !== '' && canWrite(me, place.partition),
  onDragStart({ dataTransfer }: DragEvent): void {
    dragged = place;
    dataTransfer?.setData('text/plain', place.path);
  },
  onDragEnd(): void {
    dragged = undefined;
  },
});

/** The attributes of an element that takes files, and what is dragged from the same partition, into a folder. */
export function dropTarget(me: Replica, folder: Place) {
  type Drag = DragEvent & { currentTarget: HTMLElement };
  const hasFiles = ({ dataTransfer }: Drag): boolean => !dragged && !!dataTransfer?.types.includes('Files');
  const fits = ({ partition, path }: Place): boolean =>
    partition.name === folder.partition.name && parentOf(path) !== folder.path && !isUnder(`${folder.path}/`, path);
  /** Unless the page takes a file's drop, the browser leaves the page for the file. */
  function takes(event: Drag): boolean {
    if (!dragged && !hasFiles(event)) return false;
    event.preventDefault();
    event.stopPropagation();
    return canWrite(me, folder.partition) && (!dragged || fits(dragged));
  }
  return {
    onDragOver(event: Drag): void {
      const isTaken = takes(event);
      event.currentTarget.toggleAttribute('data-drop', isTaken);
      if (event.defaultPrevented && !isTaken && event.dataTransfer) event.dataTransfer.dropEffect = 'none';
    },
    onDragLeave: ({ currentTarget }: Drag): void => currentTarget.removeAttribute('data-drop'),
    onDrop(event: Drag): void {
      event.currentTarget.removeAttribute('data-drop');
      const { dataTransfer } = event;
      const [isTaken, place] = [takes(event), dragged];
      // A row that has moved away never hears the end of its drag.
      dragged = undefined;
      if (!isTaken || !dataTransfer) return;
      void attempt(async () =>
        place ? moveInto(me, place, folder.path) : upload(me, folder, await droppedFiles(dataTransfer)),
      );
    },
  };
}
