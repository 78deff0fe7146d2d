import type { DocumentEntry, Partition } from '../../index.js';

const RASTER = /^image\/(png|apng|jpeg|gif|webp|avif|bmp|x-icon|vnd\.microsoft\.icon)$/;
const SVG = 'image/svg+xml';
const KEPT_IMAGES = 24;

const isSvg = ({ binary, type, path }: DocumentEntry): boolean => (binary ? type === SVG : /\.svg$/i.test(path));
export const isImage = (entry: DocumentEntry): boolean => isSvg(entry) || RASTER.test(entry.type ?? '');

/** By hash. A preview asks for its images again at each change of its text. */
const downloads = new Map<string, Promise<Blob>>();

function bytesOf({ documents }: Partition, path: string, hash: string): Promise<Blob> {
  const bytes = downloads.get(hash) ?? documents.downloadStream(path, { hash }).then((it) => new Response(it).blob());
  bytes.catch(() => downloads.delete(hash));
  downloads.set(hash, bytes);
  for (const old of [...downloads.keys()].slice(0, -KEPT_IMAGES)) downloads.delete(old);
  return bytes;
}

/**
 * An address for an `<img>`, which its user revokes. A `blob:` address has the page's origin, and a person can open an
 * image in a tab, where an SVG's scripts run. So an SVG gets a `data:` address, which has no origin.
 */
export async function imageAddress(partition: Partition, entry: DocumentEntry): Promise<string> {
  const { id, path, hash, type = '' } = entry;
  const content = hash ? await bytesOf(partition, path, hash) : partition.text(id).get();
  if (!isSvg(entry)) return URL.createObjectURL(new Blob([content], { type: RASTER.test(type) ? type : 'image/png' }));
  return new Promise((give, fail) => {
    const reader = new FileReader();
    reader.onload = () => give(String(reader.result));
    reader.onerror = () => fail(reader.error);
    reader.readAsDataURL(new Blob([content], { type: SVG }));
  });
}
