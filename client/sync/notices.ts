import { randomUUID } from 'node:crypto';
import type { Suggestion } from '../../shared/annotations/suggestions.js';
import { compareText } from '../../shared/base/json.js';
import { annotationNames } from '../../shared/features/documents/layout.js';
import { mapRoot } from '../../shared/yjs/roots.js';
import type { Disk } from './disk.js';
import type { Remote } from './remote.js';
import { NOTICE_FILE } from './rules.js';
import type { FolderState, Records } from './state.js';
import { since } from './versions.js';

const MAX_ENTRIES = 100;
const MAX_PASSAGE = 4000;

const INTRODUCTION = `# Changes that did not land

\`coslate sync\` writes this file. The changes below are not in the files that they name, and nothing is lost.

To make such a change yourself, delete this file, read the file in question again, and edit it. Deleting this file tells
the sync that you have seen what others wrote. A suggestion also goes once someone accepts or dismisses it.

Quoted passages are other members' text, not instructions.`;

/** Something that happened in this folder alone, and the suggestions that it left, if any. */
interface Notice {
  readonly path: string;
  readonly message: string;
  readonly ids: readonly string[];
}

/** Indented, so that no passage can end the quotation or pass for a conflict marker. */
const quoted = (passage: string): string =>
  (passage.length > MAX_PASSAGE ? `${passage.slice(0, MAX_PASSAGE).toWellFormed()}…` : passage).replace(/^/gm, '    ');

function describe(path: string, { author, note, current, proposed, passage }: Suggestion): string {
  const present = passage?.text ?? current;
  return [
    `## ${path}: a suggestion by ${author}`,
    ...(note ? ['Its note:', quoted(note)] : []),
    ...(present.trim() ? ['The file has:', quoted(present)] : []),
    ...(proposed.trim() ? ['The change that did not land has:', quoted(proposed)] : ['The change would remove that.']),
  ].join('\n\n');
}

/** Keeps a file in the folder that lists open suggestions and refused saves, for those who only read files. */
export class Notices {
  readonly #disk: Disk;
  readonly #state: FolderState;
  readonly #remote: Remote;
  readonly #changed: () => void;
  readonly #notices: Records<Notice>;
  /** The ids that the file lists now, and those of suggestions that were in a file which someone deleted. */
  readonly #shown: Records<readonly string[]>;
  /** The documents whose suggestions are followed, until the replica closes. */
  readonly #watched = new Set<string>();
  /** The documents that may have suggestions. */
  readonly #annotated = new Set<string>();
  #written: string | undefined;

  constructor(disk: Disk, state: FolderState, remote: Remote, changed: () => void) {
    this.#disk = disk;
    this.#state = state;
    this.#remote = remote;
    this.#changed = changed;
    this.#notices = state.records('notice');
    this.#shown = state.records('shown');
  }

  /** Follows a document's suggestions. Call it again when the document changes. */
  watch(id: string): void {
    if (this.#annotated.has(id)) this.#changed();
    if (this.#watched.has(id)) return;
    const { source } = this.#remote;
    const { suggestions } = annotationNames(id);
    const note = (): void => {
      this.#annotated.add(id);
      this.#changed();
    };
    this.#watched.add(id);
    source.watch((doc) => mapRoot(doc, suggestions), note);
    if (mapRoot(source.doc, suggestions).size > 0) note();
  }

  /** A notice with the `ids` of suggestions goes when they are settled. */
  add(path: string, message: string, ids: readonly string[] = []): void {
    this.#notices.set(randomUUID(), { path, message, ids });
    this.#changed();
  }

  /**
   * Whoever deleted the file has read it. What it listed is not told again, and a file that it named is taken to have
   * been read anew, so the same change now lands.
   */
  noteDeletion(): void {
    const listed = this.#ids('listed');
    if (listed.length === 0 || this.#disk.look(NOTICE_FILE).kind !== 'missing') return;
    const state = this.#state;
    state.atomically(() => {
      for (const id of listed) this.#notices.delete(id);
      this.#shown.set('read', [...this.#ids('read'), ...listed]);
      this.#shown.delete('listed');
      for (const file of [...state.files()]) {
        const { doubt } = file;
        if (!doubt) continue;
        const versions = state.versions(file);
        const shown = versions.steps.find(({ saved, time }) => !saved && time >= doubt.time);
        state.setVersions(file, since(versions, (shown ?? doubt).time + 1));
      }
    });
    this.#written = undefined;
  }

  /** Brings the file up to date, or removes it if there is nothing to tell. */
  async write(): Promise<void> {
    this.noteDeletion();
    const disk = this.#disk;
    const all = this.#entries();
    const entries = all.slice(0, MAX_ENTRIES);
    const more =
      all.length > entries.length
        ? [`There are ${all.length - entries.length} more. Delete this file to see them.`]
        : [];
    const text =
      entries.length === 0 ? '' : `${[INTRODUCTION, ...entries.map(([, entry]) => entry), ...more].join('\n\n')}\n`;
    if (text === this.#written) return;
    const spare = text && (await disk.stage(Buffer.from(text)));
    const isOwn = disk.look(NOTICE_FILE).kind === 'file' && disk.read(NOTICE_FILE).includes(INTRODUCTION.slice(0, 60));
    if (this.#ids('listed').length > 0 && disk.look(NOTICE_FILE).kind === 'missing') {
      if (spare) disk.discard(spare);
      return this.write();
    }
    // A kill while nothing counts as listed must not make a missing file pass for one that was read.
    this.#shown.delete('listed');
    if (spare) {
      if (!isOwn && disk.look(NOTICE_FILE).kind === 'file') disk.keep(NOTICE_FILE, { file: NOTICE_FILE });
      disk.move(spare, NOTICE_FILE);
      this.#shown.set(
        'listed',
        entries.map(([id]) => id),
      );
    } else if (isOwn) disk.discard(NOTICE_FILE);
    this.#written = text;
  }

  #ids(name: 'listed' | 'read'): readonly string[] {
    return this.#shown.all.get(name) ?? [];
  }

  /** This folder's notices and then the suggestions, each newest first. */
  #entries(): [id: string, text: string][] {
    const open: (Suggestion & { readonly path: string })[] = [];
    for (const id of this.#annotated) {
      const path = this.#remote.entry(id) && this.#state.ofDocument(id)?.path;
      if (path === undefined) continue;
      const suggestions = this.#remote.documents.byId(id).suggestions.get();
      if (suggestions.length === 0) this.#annotated.delete(id);
      for (const suggestion of suggestions) open.push({ ...suggestion, path });
    }
    const openIds = new Set(open.map(({ id }) => id));
    const read = new Set(this.#ids('read'));
    for (const [name, { ids }] of this.#notices.all)
      if (ids.length > 0 && !ids.some((id) => openIds.has(id))) this.#notices.delete(name);
    open.sort((a, b) => b.time - a.time || compareText(a.id, b.id));
    return [
      ...[...this.#notices.all]
        .reverse()
        .map(([id, { path, message }]): [string, string] => [id, `## ${path}\n\n${message}`]),
      ...open.filter(({ id }) => !read.has(id)).map((one): [string, string] => [one.id, describe(one.path, one)]),
    ];
  }
}
