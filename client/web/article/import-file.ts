import { decodeTextFile, type Replica } from '../../index.js';
import { toast } from '../ui/notices.js';

/** This module is loaded on demand, since the tables that detect an encoding are large. */
export async function importInto({ article }: Replica, file: File): Promise<void> {
  const onDetected = (encoding: string): void => toast(`Read “${file.name}” as ${encoding}.`);
  await article.importMarkdown(decodeTextFile(new Uint8Array(await file.arrayBuffer()), file.name, { onDetected }));
}
