import { codeOf } from '../../shared/base/errors.js';
import type { DocumentEntry } from '../../shared/features/documents/listing.js';
import { FRESH_MS } from './base.js';
import { sha256 } from './disk.js';
import type { Parts } from './parts.js';
import type { Tracked } from './state.js';
import { encodeText, PLAIN, type TextStyle } from './text-style.js';

/** While someone types, a file is written no more often than this. */
const PAUSE_MS = 50;

/** Brings the workspace's changes to the folder. It is called only for files that hold no save to send. */
export class Writer {
  readonly #parts: Parts;
  readonly #lastWrite = new Map<string, number>();
  /** The paths that files were moved away from, since a program that read one there will save it there. */
  readonly #vacated = new Map<string, { key: string; time: number }>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Makes a file hold its document. One that has no `content` is created. */
  async write(file: Tracked, entry: DocumentEntry): Promise<void> {
    const { disk, state, remote, later, report } = this.#parts;
    const { path, content } = file;
    const found = disk.look(path);
    if (content && !disk.isStill(path, content)) return later(path);
    const text = entry.binary ? undefined : remote.text(entry.id);
    const encoded = text === undefined ? undefined : encodeText(text, content?.style ?? PLAIN, () => disk.read(path));
    const hash = encoded ? sha256(encoded.bytes) : (entry.hash ?? '');
    if (hash === content?.hash) {
      if (text !== undefined) state.addVersion(file, text, false);
      return;
    }
    const pause = (this.#lastWrite.get(file.key) ?? -Infinity) + PAUSE_MS - performance.now();
    if (pause > 0) return later(path, pause);

    const source =
      encoded?.bytes ?? (await remote.documents.downloadStream(entry.path, { hash, signal: remote.signal }));
    const spare = await disk.stage(source, found.kind === 'file' ? found.stats : undefined);
    if (content && !disk.isStill(path, content)) {
      disk.discard(spare);
      return later(path);
    }
    this.#put(file, spare, hash, text, encoded?.style);
    this.#lastWrite.set(file.key, performance.now());
    report({ kind: 'received', path });
    if (content?.style && encoded && encoded.style.encoding !== content.style.encoding) {
      const message = `It is now in UTF-8, since ${content.style.encoding} lacks a character that someone wrote.`;
      this.#parts.notices.add(path, message);
      report({ kind: 'conflict', path, message });
    }
  }

  /** The version is stored first, so that a kill never leaves a text on disk that passes for a save. */
  #put(file: Tracked, spare: string, hash: string, text: string | undefined, style: TextStyle | undefined): void {
    const { disk, state, displaced, accessTimes } = this.#parts;
    const { path, content } = file;
    const staged = disk.look(spare);
    if (staged.kind !== 'file') return;
    if (text !== undefined) accessTimes.hold(file, spare);
    state.atomically(() => {
      if (content) displaced.expect(file, spare, [content.hash, hash]);
      if (text !== undefined) state.addVersion(file, text, false);
    });
    try {
      if (content) disk.replace(path, spare);
      else disk.create(path, spare);
    } catch (error) {
      if (!content) disk.discard(spare);
      // A file that was created here meanwhile did not start from the document.
      if (!content && codeOf(error) === 'EEXIST') state.forget(file);
      throw error;
    }
    const now = disk.look(path);
    const isOwn = now.kind === 'file' && now.identity === staged.identity && now.stats.mtimeMs === staged.stats.mtimeMs;
    state.update(file, { content: { hash, style, identity: staged.identity, stamp: isOwn ? now.stamp : '' } });
  }

  /** Follows a rename. The caller has seen that the new path is free. */
  move(file: Tracked, to: string): void {
    const { disk, state, later, report } = this.#parts;
    const { key, path } = file;
    disk.move(path, to);
    state.update(file, { path: to });
    this.#vacated.set(path, { key, time: Date.now() });
    report({ kind: 'moved', path, to });
    later(to);
  }

  /** The file that was lately moved away from a path, and when. */
  movedFrom(path: string): { file: Tracked; time: number } | undefined {
    const { key = '', time = 0 } = this.#vacated.get(path) ?? {};
    const file = this.#parts.state.withKey(key);
    return file && time > Date.now() - FRESH_MS ? { file, time } : undefined;
  }

  /** Takes a file out of the folder, and stops tracking it. */
  remove(file: Tracked): void {
    const { state, displaced, report } = this.#parts;
    displaced.remove(file, [file.content?.hash ?? '']);
    state.forget(file);
    this.#lastWrite.delete(file.key);
    report({ kind: 'removed', path: file.path });
  }
}
