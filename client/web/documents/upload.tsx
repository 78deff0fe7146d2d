import { CoslateError, type DocumentEntry, decodeTextFile, type Partition, type Replica } from '../../index.js';
import { assertOnline } from '../ui/actions.js';
import { counted } from '../ui/format.js';
import { ask, messageOf, toast } from '../ui/notices.js';
import { type Place, within } from './places.js';

/** A file, and its path from the folder that it goes into. */
export type Upload = readonly [name: string, file: File];

/** Every replica holds every text, so a larger file stays on the server. */
const TEXT_BYTES = 4 * 1024 * 1024;
const MOST_NAMED = 10;

/** A file's text, unless it is binary. Any bytes pass for some old encoding, so only a text's name allows one. */
async function textOf(file: File, isNamedAsText: boolean, detected: (encoding: string) => void) {
  if (file.size > TEXT_BYTES) return undefined;
  const bytes = new Uint8Array(await file.arrayBuffer());
  try {
    const options = isNamedAsText ? { onDetected: detected } : { encoding: 'UTF-8' };
    return decodeTextFile(bytes, file.name, { ...options, allowBlank: true });
  } catch (error) {
    if (error instanceof CoslateError) return undefined;
    throw error;
  }
}

/** `seen` is what the person agreed to replace. Gives the encoding of a text that was not in UTF-8. */
async function store(partition: Partition, path: string, file: File, seen: DocumentEntry | undefined) {
  const { documents } = partition;
  const isNamedAsText = partition.document(path).format === 'code' || /\.(md|markdown|txt|rst|tex|log)$/i.test(path);
  let encoding: string | undefined;
  const text = seen?.binary ? undefined : await textOf(file, isNamedAsText, (detected) => (encoding = detected));
  if (text === undefined && seen && !seen.binary)
    throw new Error('It is not text, so it cannot replace a text document. Rename or delete that first.');
  if (text === undefined) await documents.upload(path, file, { replaces: seen?.hash ?? null });
  else if (seen) await documents.byId(seen.id).rewrite(() => text);
  else await documents.create(path, text);
  return encoding;
}

function Named({ lines }: { lines: readonly string[] }) {
  return (
    <>
      {lines.slice(0, MOST_NAMED).map((line) => (
        <p key={line}>{line}</p>
      ))}
      {lines.length > MOST_NAMED && <p class="muted">And {(lines.length - MOST_NAMED).toLocaleString()} more.</p>}
    </>
  );
}

/** Text becomes a document that people can edit, and all else a binary file. One that fails does not stop the rest. */
export async function upload(me: Replica, { partition, path: folder }: Place, files: readonly Upload[]): Promise<void> {
  assertOnline(me);
  let planned = files.map(([name, file]) => {
    const path = within(folder, name);
    return { path, file, seen: partition.documents.entry(path) };
  });
  const taken = planned.filter(({ seen }) => seen).map(({ path }) => path);
  if (taken.length > 0) {
    const body = (
      <>
        <Named lines={taken} />
        <p class="muted">History keeps what you replace. If you cancel, only new files are uploaded.</p>
      </>
    );
    const isReplacing = await ask({ title: `Replace ${counted(taken.length, 'document')}?`, body, action: 'Replace' });
    if (!isReplacing) planned = planned.filter(({ seen }) => !seen);
  }
  if (planned.length === 0) return;
  const [failures, notes]: [string[], string[]] = [[], []];
  for (const [nth, { path, file, seen }] of planned.entries()) {
    toast(`Uploading “${file.name}”${planned.length > 1 ? `, ${nth + 1} of ${planned.length}` : ''}…`);
    try {
      assertOnline(me);
      const encoding = await store(partition, path, file, seen);
      if (encoding) notes.push(` Read “${file.name}” as ${encoding}.`);
    } catch (error) {
      failures.push(`${path}: ${messageOf(error)}`);
    }
  }
  toast(`Uploaded ${counted(planned.length - failures.length, 'file')}.${notes.slice(0, 3).join('')}`);
  if (failures.length > 0)
    await ask({ title: `${counted(failures.length, 'file')} could not be uploaded`, body: <Named lines={failures} /> });
}
