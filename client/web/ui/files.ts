import { attempt } from './notices.js';

/** Lets a person pick files. If `take` fails, a toast says why. */
export function chooseFiles(options: { accept?: string; multiple?: boolean }, take: (files: File[]) => unknown): void {
  const input = Object.assign(document.createElement('input'), { type: 'file', ...options });
  input.onchange = () => attempt(() => take([...(input.files ?? [])]));
  input.click();
}

/** Hands a file to the browser as plain bytes. Its address has the page's origin, where HTML or SVG must never run. */
export function saveFile(name: string, content: BlobPart): void {
  const href = URL.createObjectURL(new Blob([content], { type: 'application/octet-stream' }));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
