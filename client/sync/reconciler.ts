import { CoslateError, ignoring, quote } from '../../shared/base/errors.js';
import type { DocumentEntry } from '../../shared/features/documents/listing.js';
import { checkPath, foldersOf, foldPath } from '../../shared/features/documents/path.js';
import { CUT_SHORT_MS, isCutShort } from './base.js';
import { type Departures, isSimilar } from './departures.js';
import type { FileFacts } from './disk.js';
import type { Parts, Reading } from './parts.js';
import { Reader } from './reader.js';
import type { Rules } from './rules.js';
import { isRefusal, Saves } from './saves.js';
import type { Tracked } from './state.js';
import { Writer } from './writer.js';

const skip = (message: string): CoslateError => new CoslateError('invalid_input', message);

/**
 * Makes one path the same in the folder and the workspace. It decides from what is there now rather than from events,
 * so it does the same after a kill or a time offline. The folder's changes go first: a file is replaced only when the
 * server has all that it holds.
 */
export class Reconciler {
  readonly #parts: Parts;
  readonly #rules: Rules;
  readonly #departures: Departures;
  readonly #isBusy: (path: string) => boolean;
  readonly #reader: Reader;
  readonly #saves: Saves;
  readonly #writer: Writer;

  /** `isBusy` says whether another path is being reconciled. */
  constructor(parts: Parts, rules: Rules, departures: Departures, isBusy: (path: string) => boolean) {
    this.#parts = parts;
    this.#rules = rules;
    this.#departures = departures;
    this.#isBusy = isBusy;
    this.#reader = new Reader(parts);
    this.#saves = new Saves(parts);
    this.#writer = new Writer(parts);
  }

  /** Throws a refusal for a path that must be skipped. */
  async reconcile(path: string): Promise<void> {
    const { state, disk, remote, displaced } = this.#parts;
    for (let file = state.at(path); ; file = state.at(path)) {
      const late = displaced.saveAt(path);
      if (file?.save) await this.#saves.send(file, file.save);
      else if (late) this.#saves.storeDisplaced(file, late);
      else break;
    }
    const file = state.at(path);
    const exclusion = this.#rules.exclusion(path);
    const found = exclusion ? undefined : disk.look(path);
    if (found?.kind === 'file') {
      if (!(await this.#take(path, found, file))) return;
      this.#settled(path);
      return this.#follow(path);
    }
    if (found && found.kind !== 'link' && file?.content) return this.#departures.depart(file);
    this.#settled(path);
    if (file) state.forget(file);
    const entry = remote.documents.entry(path);
    if (found?.kind === 'link')
      throw skip('It is a link or a special file, or lies behind a link. Those are not synced.');
    if (file && file.id !== entry?.id && !exclusion) this.#parts.later(remote.entry(file.id)?.path ?? path);
    if (!entry && found && path.includes('\ufffd')) throw skip('Its name is not in UTF-8. Rename it.');
    if (!entry || exclusion === 'ignored') return;
    if (exclusion === 'hidden')
      throw skip('It is a hidden path. To sync it, name it with --include. ".git" never syncs.');
    if (exclusion) throw skip('The sync keeps this name for itself. Rename the document.');
    if (found?.kind === 'folder') throw skip('A folder has its name here. Rename one of them.');
    const elsewhere = state.ofDocument(entry.id);
    if (elsewhere) return this.#parts.later(elsewhere.path);
    const added = this.#track({ path, id: entry.id }, entry.binary ? '' : remote.text(entry.id));
    await this.#writer.write(added, entry);
  }

  #settled(path: string): void {
    this.#reader.done(path);
    this.#departures.settled(path);
  }

  #track(file: Omit<Tracked, 'key'>, text: string): Tracked {
    return this.#parts.state.add({ ...file, isLate: this.#departures.isOpen || undefined }, text);
  }

  /** Sends what has changed in a file. Gives false if that must wait. */
  async #take(path: string, found: FileFacts, file: Tracked | undefined): Promise<boolean> {
    if (file?.content?.stamp === found.stamp) return true;
    checkPath(path);
    const { remote } = this.#parts;
    const entry = file ? remote.entry(file.id) : remote.documents.entry(path);
    // An empty document may be the start of a download.
    const reading = await this.#reader.read(path, found, file?.content, entry?.binary === false && entry.bytes > 0);
    if (!reading) return false;
    if (this.#parts.state.at(path) !== file) {
      this.#parts.later(path);
      return false;
    }
    return file ? this.#takeSave(file, reading) : this.#takeNew(reading);
  }

  async #takeSave(file: Tracked, reading: Reading): Promise<boolean> {
    const { state, remote } = this.#parts;
    const { path, text, content } = reading;
    const entry = remote.entry(file.id);
    const isBinary = entry?.binary ?? (file.content !== undefined && !file.content.style);
    if (content.hash === file.content?.hash || content.hash === entry?.hash) {
      state.update(file, { content: { ...content, style: isBinary ? undefined : file.content?.style } });
      return true;
    }
    if (isBinary || text === undefined) return this.#takeBinary(file, reading, entry);
    const base = text === state.latest(file) ? undefined : this.#saves.baseOf(file, reading, text);
    if (!base) {
      state.update(file, { content });
      return true;
    }
    const isWhole = text !== '' && this.#parts.cameWhole(path);
    if (!isWhole && isCutShort(base.text, text) && !this.#reader.hasRested(path, reading.facts, CUT_SHORT_MS))
      return false;
    const stored = this.#saves.store(file, base, text, content);
    this.#settled(path);
    if (stored.save) await this.#saves.send(stored, stored.save);
    return true;
  }

  /** A binary file does not merge. If both sides changed it, the workspace's stays, and this one is kept as a copy. */
  async #takeBinary(file: Tracked, reading: Reading, entry: DocumentEntry | undefined): Promise<boolean> {
    const { state, remote, later } = this.#parts;
    const { path } = reading;
    const content = { ...reading.content, style: undefined };
    const isUnchanged = entry?.binary
      ? entry.hash === file.content?.hash
      : entry && remote.text(entry.id) === state.latest(file);
    if (entry && (!isUnchanged || remote.right !== 'edit')) {
      const cause = isUnchanged
        ? `A ${remote.me.member.role} may not change it.`
        : 'Someone else changed it too, and a binary file cannot merge.';
      this.#saves.tell(path, cause, { file: path });
      state.update(file, { content });
    } else if (entry?.binary) {
      await this.#saves.upload(reading, entry.path, entry.hash ?? null);
      state.update(file, { content });
    } else {
      // A document never changes its kind, so a text that has become binary gets a new one.
      if (entry && !this.#reader.hasRested(path, reading.facts, CUT_SHORT_MS)) return false;
      if (entry) await remote.call('document.delete', { document: entry.id });
      state.forget(file);
      later(path);
    }
    return true;
  }

  async #takeNew(reading: Reading): Promise<boolean> {
    const { state, remote, displaced, report, notices } = this.#parts;
    const { path, text, content } = reading;
    const entry = remote.documents.entry(path);
    const holder = entry && state.ofDocument(entry.id);
    const origin = entry ? holder : this.#departures.originOf(reading);
    if (origin && (await this.#takeRenamed(origin, path, entry))) return false;
    if (entry) return this.#join(reading, entry);

    const moved = this.#writer.movedFrom(path);
    const latest = moved?.file.content?.style && state.latest(moved.file);
    if (moved && latest && text !== undefined && text !== latest && isSimilar(latest, text)) {
      displaced.remove({ key: moved.file.key, path }, [], moved.time);
      const message = `Someone renamed it to ${quote(moved.file.path, 300)}, so the save went there.`;
      notices.add(path, message);
      report({ kind: 'conflict', path, message });
      return true;
    }
    if (remote.right !== 'edit') throw skip(`A ${remote.me.member.role} may not add documents. The file stays here.`);
    this.#settled(path);
    if (text === undefined) {
      const id = await this.#saves.upload(reading, path, null);
      if (!state.ofDocument(id)) this.#track({ path, id, content }, '');
      return true;
    }
    const file = state.atomically(() =>
      this.#saves.store(this.#track({ path }, text), { text: '', sure: true }, text, content),
    );
    if (file.save) await this.#saves.send(file, file.save);
    return true;
  }

  /** Gives whether a new file was taken for one that is tracked under another path, or must wait for that one. */
  async #takeRenamed(origin: Tracked, path: string, entry: DocumentEntry | undefined): Promise<boolean> {
    const { state, disk, remote, later, report } = this.#parts;
    if (disk.look(origin.path).kind === 'file' && entry) {
      later(origin.path);
      throw skip(`Someone renamed ${quote(origin.path, 300)} to this path, so it waits until that file is synced.`);
    }
    if (origin.save || this.#isBusy(origin.path)) {
      later(origin.path);
      later(path, 100);
      return true;
    }
    if (!entry) {
      if (remote.right !== 'edit' || !remote.entry(origin.id)) return false;
      try {
        await this.#respellFolder(origin, path);
        await remote.call('document.rename', { document: origin.id, to: path });
      } catch (error) {
        if (isRefusal(error) && error.code === 'not_found') return false;
        throw error;
      }
      report({ kind: 'renamed', path: origin.path, to: path });
    }
    if (state.withKey(origin.key)?.path === origin.path) state.update(origin, { path });
    later(path);
    later(origin.path);
    return true;
  }

  /** A folder has one spelling, so a change of its case cannot be made file by file. */
  async #respellFolder(origin: Tracked, path: string): Promise<void> {
    const { disk, remote } = this.#parts;
    const folders = foldersOf(path);
    for (const [depth, old] of foldersOf(origin.path).entries()) {
      const to = folders[depth] ?? '';
      if (old === to || foldPath(old) !== foldPath(to) || disk.look(old).kind !== 'missing') continue;
      await remote.call('document.rename', { path: old, to }).catch(ignoring('not_found'));
    }
  }

  /**
   * A file whose document this folder has never had. Without a base, a merge would double the changed sentences of an
   * older copy, so the differences become suggestions.
   */
  async #join(reading: Reading, entry: DocumentEntry): Promise<boolean> {
    const { state, remote } = this.#parts;
    const { path, text, content } = reading;
    const { id } = entry;
    const present = entry.binary ? undefined : remote.text(id);
    if (text !== undefined && present !== undefined && text !== present && text.trim() !== '') {
      const isCopy = present.trim() !== '';
      const base = { text: present, sure: true };
      const file = state.atomically(() =>
        this.#saves.store(this.#track({ path, id }, base.text), base, text, content, isCopy),
      );
      if (file.save) await this.#saves.send(file, file.save);
      return true;
    }
    if (entry.binary ? content.hash !== entry.hash : text === undefined)
      this.#saves.tell(path, 'The workspace has another file of this name, and the two cannot merge.', { file: path });
    this.#track({ path, id, content: entry.binary ? { ...content, style: undefined } : content }, present ?? '');
    return true;
  }

  /** Brings a document's changes to its file. */
  async #follow(path: string): Promise<void> {
    const { state, disk, remote, later } = this.#parts;
    const file = state.at(path);
    if (!file) return;
    if (file.save || !file.content || !disk.isStill(path, file.content)) return later(path);
    const entry = remote.entry(file.id);
    if (entry?.path === path) return this.#writer.write(file, entry);
    const isFree =
      entry && !this.#rules.exclusion(entry.path) && !state.at(entry.path) && disk.canMove(path, entry.path);
    // A file that cannot follow is removed, and its document is written anew once its path is free.
    if (isFree) this.#writer.move(file, entry.path);
    else this.#writer.remove(file);
    if (entry) later(entry.path);
    later(path);
  }
}
