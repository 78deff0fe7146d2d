import { randomUUID } from 'node:crypto';
import { openAsBlob } from 'node:fs';
import { CoslateError, ERRORS, ignoring } from '../../shared/base/errors.js';
import { formatOf } from '../../shared/merge/format.js';
import { mergeText } from '../../shared/merge/merge.js';
import { rosterIn } from '../../shared/state/roster.js';
import { type Base, baseOf } from './base.js';
import type { DisplacedFile } from './displaced.js';
import type { Parts, Reading } from './parts.js';
import type { Save, Tracked } from './state.js';
import { decodeText, encodeText, PLAIN } from './text-style.js';

const REMOVAL_NOTE =
  'A save in a synced folder lacked this recent change. Its writer may never have seen it, so the change was kept.';

/** The server's final word on a request, as opposed to trouble that passes. */
export const isRefusal = (error: unknown): error is CoslateError =>
  error instanceof CoslateError &&
  ERRORS[error.code]?.status < 500 &&
  !['aborted', 'closed', 'unauthorized'].includes(error.code);

const endsLine = (text: string): boolean => text === '' || text.endsWith('\n');

/** What a merge makes of `current`. */
function merged(path: string, base: string, current: string, proposed: string): string {
  const { edits } = mergeText(base, current, proposed, formatOf(path));
  let end = 0;
  const pieces = edits.map(({ index, remove, insert }) => {
    const piece = current.slice(end, index) + insert;
    end = index + remove;
    return piece;
  });
  return pieces.join('') + current.slice(end);
}

/** Brings what was saved in the folder to the workspace. */
export class Saves {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  baseOf(file: Tracked, { facts }: Reading, text: string): Base {
    const { notices, state, remote, accessTimes } = this.#parts;
    notices.noteDeletion();
    return baseOf(state.versions(file), text, {
      savedAt: Math.min(facts.stats.mtimeMs, Date.now()),
      readAt: accessTimes.readAt(file, facts),
      names: rosterIn(remote.me.ledger).keys(),
    });
  }

  /** Stores a save, for `send`. */
  store(
    file: Tracked,
    { text: base, sure }: Base,
    text: string,
    content: Save['content'],
    asSuggestion = false,
  ): Tracked {
    const suggested = asSuggestion || this.#parts.remote.right === 'suggest';
    const notes = this.#notesIn(file, base, text);
    return this.#parts.state.update(file, { save: { id: randomUUID(), base, sure, text, suggested, notes, content } });
  }

  /**
   * Two first drafts of an empty text conflict, and so do two additions to the end of code. But those who each add
   * lines of notes to the one, or records to a file of JSON lines, want them all.
   */
  #notesIn({ id, path }: Tracked, base: string, text: string): string | undefined {
    const { remote } = this.#parts;
    const entry = remote.entry(id);
    const isRecords = /\.(jsonl|ndjson)$/i.test(path) && [base, text].every(endsLine);
    if (!entry || !text.startsWith(base) || !(isRecords || (base.trim() === '' && formatOf(path) === 'prose')))
      return undefined;
    const present = remote.text(entry.id);
    const added = text.slice(base.length);
    const lines = added.trim().split('\n');
    const known = new Set(present.split('\n'));
    if (lines.some((line) => /^\s*(#|$)/.test(line) || known.has(line))) return undefined;
    return (endsLine(present) || added.startsWith('\n') ? '' : '\n') + added;
  }

  /** Takes a save that one of the sync's own writes displaced. It is stored for `send` if it can merge. */
  storeDisplaced(file: Tracked | undefined, late: DisplacedFile): void {
    const { disk, state, displaced } = this.#parts;
    const style = file?.key === late.key ? file.content?.style : undefined;
    const text = style && decodeText(disk.read(late.spare), style)?.text;
    state.atomically(() => {
      if (file && text !== undefined) {
        const { first, steps } = state.versions(file);
        const base = baseOf({ first, steps: steps.filter(({ time }) => time < late.time) }, text, {
          savedAt: late.time,
        });
        this.store(file, base, text, undefined);
      } else if (!file && disk.look(late.path).kind === 'missing') disk.move(late.spare, late.path);
      else this.tell(late.path, "It was saved just as another member's version replaced it.", { file: late.spare });
      displaced.taken(late);
    });
  }

  /** Keeps a save that did not land, and says where. */
  tell(path: string, cause: string, save: Uint8Array | { readonly file: string }, ids?: readonly string[]): void {
    const { disk, notices, report } = this.#parts;
    const message = `${cause} The whole save is kept in ${disk.keep(path, save)}`;
    notices.add(path, message, ids);
    report({ kind: 'conflict', path, message });
  }

  /** Sends a file's stored save. If the server refuses it, this throws, and the file stays as it is. */
  async send(file: Tracked, save: Save): Promise<void> {
    const { state } = this.#parts;
    try {
      if (file.id === undefined) await this.#create(file, save);
      else if (save.suggested) await this.#suggest(file, file.id, save);
      else await this.#rewrite(file, file.id, save);
    } catch (error) {
      if (!isRefusal(error)) throw error;
      if (file.id !== undefined && error.code === 'not_found') return this.#undelete(file, file.id, save);
      if (file.id !== undefined && (error.code === 'forbidden' || !save.content)) {
        this.#tell(file, save, `The save was refused: ${error.message}`);
        this.#finish(file, save, false);
        return;
      }
      if (file.content) state.update(file, { save: undefined });
      else state.forget(file);
      throw error;
    }
  }

  /** Sends a binary file and gives its document's id. Throws `changed` unless that has the hash `replaces`. */
  async upload({ path, content }: Reading, to: string, replaces: string | null): Promise<string> {
    const { disk, remote, report } = this.#parts;
    // A Blob of a file fails if the file changes while it is read.
    const blob = await openAsBlob(disk.absolute(path));
    if (!disk.isStill(path, content)) throw new CoslateError('unavailable', 'It is still being written.');
    const { id } = await remote.documents.upload(to, blob, { replaces, signal: remote.signal });
    await remote.me.refresh({ signal: remote.signal });
    report({ kind: 'sent', path });
    return id;
  }

  async #create(file: Tracked, save: Save): Promise<void> {
    const { remote, state, report, later } = this.#parts;
    const { path } = file;
    try {
      const { id } = await remote.call('document.create', { path, text: save.text }, `${save.id}/create`);
      this.#adopt(id);
      this.#finish(file, save, true, { id });
      report({ kind: 'sent', path });
    } catch (error) {
      if (!isRefusal(error) || !remote.documents.entry(path)) throw error;
      // Someone else created it first, so the file joins their document.
      state.forget(file);
      later(path);
    }
  }

  /** After a kill, a document that this folder created and another member renamed may have been written out anew. */
  #adopt(id: string): void {
    const { state, later } = this.#parts;
    const twin = state.ofDocument(id);
    if (!twin) return;
    state.forget(twin);
    later(twin.path);
  }

  async #rewrite(file: Tracked, document: string, save: Save): Promise<void> {
    const { remote, state, report } = this.#parts;
    const { path } = file;
    const { base, text: proposed } = save;
    const format = formatOf(path);
    if (save.notes) await remote.call('text.append', { document, text: save.notes }, save.id);
    const { conflicts } = save.notes
      ? { conflicts: [] }
      : await remote.call('text.rewrite', { document, base, proposed, format }, save.id);
    const isRefused = format === 'code' && conflicts.length > 0;
    // An earlier doubt is over: this save has the text, or lacks it again.
    for (const id of file.doubt?.ids ?? [])
      await remote.call('suggestion.dismiss', { document, ids: [id] }).catch(ignoring('not_found'));

    let ids: readonly string[] = [];
    const withOthers = (): string =>
      save.notes ? state.latest(file) + save.notes : merged(path, base, state.latest(file), proposed);
    const kept = save.sure || conflicts.length > 0 ? proposed : withOthers();
    if (kept.trim() !== proposed.trim()) {
      const input = { document, base: kept, proposed, format, note: REMOVAL_NOTE };
      // The save has landed, whatever becomes of this.
      const suggested = await remote.call('text.suggest', input, `${save.id}/removal`).catch((error) => {
        if (!isRefusal(error)) throw error;
      });
      ids = suggested?.ids ?? [];
    }
    if (base !== proposed && !isRefused) report({ kind: 'sent', path });
    if (ids.length > 0)
      report({
        kind: 'conflict',
        path,
        message: "The save lacked others' recent changes. They stay, and undoing them is a suggestion.",
      });
    if (conflicts.length > 0) {
      const own = remote.documents
        .byId(document)
        .suggestions.get()
        .filter(({ author }) => author === remote.me.member.name);
      const outcome = isRefused ? 'none of the save landed' : 'their wording stays there';
      this.#tell(
        file,
        save,
        `Someone else changed the same passage, so ${outcome}.`,
        own.map(({ id }) => id),
      );
    }
    const doubt = ids.length > 0 || conflicts.length > 0 ? { time: Date.now(), ids } : undefined;
    this.#finish(file, save, !isRefused, { doubt });
  }

  async #suggest(file: Tracked, document: string, save: Save): Promise<void> {
    const { remote, disk, report } = this.#parts;
    const { base, text: proposed } = save;
    const { ids } = await remote.call('text.suggest', { document, base, proposed }, `${save.id}/suggest`);
    if (file.content) disk.keep(file.path, this.#bytesOf(file, save));
    else this.#tell(file, save, 'The workspace has another text of this name. The differences are suggestions.', ids);
    if (ids.length > 0) report({ kind: 'suggested', path: file.path });
    this.#finish(file, save, false);
  }

  /** An edit wins over a deletion. */
  async #undelete(file: Tracked, document: string, save: Save): Promise<void> {
    const { remote, state, later, report } = this.#parts;
    const { path } = file;
    const isBack = await remote.call('document.undelete', { document }, `${save.id}/undelete`).then(
      () => true,
      (error) => {
        if (!isRefusal(error)) throw error;
        return false;
      },
    );
    if (isBack) {
      report({ kind: 'conflict', path, message: 'Someone deleted it while it was edited here, so it is back.' });
      // The refusal would be given again under the old id.
      state.update(file, { save: { ...save, id: randomUUID() } });
    } else {
      if (!save.content) this.#tell(file, save, 'It was saved just as its document was deleted.');
      state.forget(file);
    }
    later(path);
  }

  #bytesOf(file: Tracked, { text, content }: Save): Buffer {
    return encodeText(text, { ...((content ?? file.content)?.style ?? PLAIN), mixed: false }, () => Buffer.of()).bytes;
  }

  #tell(file: Tracked, save: Save, cause: string, ids?: readonly string[]): void {
    this.tell(file.path, cause, this.#bytesOf(file, save), ids);
  }

  /** A save of which nothing landed is no version: a later one that has its changes must bring them again. */
  #finish(file: Tracked, { text, content }: Save, landed: boolean, changes: Partial<Tracked> = {}): void {
    const { state } = this.#parts;
    state.atomically(() => {
      const onDisk = state.latest(file);
      if (landed) state.addVersion(file, text, true);
      if (!content) state.addVersion(file, onDisk, false);
      state.update(file, { ...changes, save: undefined, content: content ?? file.content });
    });
  }
}
