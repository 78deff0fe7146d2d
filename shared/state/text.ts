import * as Y from 'yjs';
import { CoslateError } from '../base/errors.js';
import { freeze } from '../base/json.js';
import { rootName } from '../base/roots.js';
import { abortable, abortError } from '../base/runtime.js';
import { argument } from '../base/schema.js';
import { atOnce } from '../base/slices.js';
import type { TextFormat } from '../merge/format.js';
import type { TextConflict } from '../merge/outcome.js';
import { noteSchema } from '../protocol/operations/annotations.js';
import { textFormat } from '../protocol/operations/handles.js';
import type { Span } from '../protocol/operations/history.js';
import type { CallOptions } from '../protocol/operations/table.js';
import { appendText, cleanText, isHighSurrogate, splitsCharacter } from '../yjs/characters.js';
import { textRoot } from '../yjs/roots.js';
import { itemAt } from '../yjs/structs.js';
import { blame } from './blame.js';
import { assertPlain, contentOf, fragmentChanges, richIn } from './content.js';
import { bindStore } from './external-store.js';
import type { Removal } from './removals.js';
import { planningAppend, writeAtOnce } from './rich-writes.js';
import { type Source, type Unsubscribe, unsubscribeAll } from './source.js';
import { continueStream, endAfter, type StreamEnd, startStream } from './streams.js';

/** The options of `rewrite`. */
export interface RewriteOptions extends CallOptions {
  /**
   * How to merge with others' changes. `prose` merges by sections and sentences, and lands whatever does not
   * conflict. `code` merges by lines, and lands nothing if anything conflicts. The default is `prose` for a `Text`,
   * whatever its name. A `Document` goes by its extension.
   */
  readonly format?: TextFormat | undefined;
}

/** What became of a rewrite. */
export interface RewriteResult {
  /** Passages that someone else changed too. The present text stayed. With the format `code`, nothing else landed. */
  readonly conflicts: readonly Readonly<TextConflict>[];
  /** Whether the rewrite was merged with changes made since the text was read. False when `code` lands nothing. */
  readonly merged: boolean;
  /** How many of each other member's words it deleted or replaced. Moved words do not count. */
  readonly removed: readonly Removal[];
  /** The revision of the workspace at which the text holds the result. */
  readonly revision: number;
}

/** The options of `suggest`. */
export interface SuggestOptions extends RewriteOptions {
  /** Why, for whoever decides. Each suggestion carries it. */
  readonly note?: string | undefined;
}

/** What `suggest` made of a rewrite. Pass it to `suggestions.accept` or `dismiss` to settle all of it. */
export interface SuggestResult {
  /** The `group` of the new suggestions. */
  readonly group: string;
  /** Their ids. There are none if the text reads as proposed. */
  readonly ids: readonly string[];
  /** Passages that someone else changed while the rewrite was written. They are among the suggestions too. */
  readonly conflicts: readonly Readonly<TextConflict>[];
  /** The revision of the workspace that holds the suggestions. */
  readonly revision: number;
}

/**
 * Text that several members edit at the same time. It has no `set`, which would overwrite others: use `rewrite`.
 * Under the name of a rich-text editor's `Y.XmlFragment`, it is that fragment, read and written as Markdown.
 * @example
 * const notes = me.shared.text('notes');
 * notes.append('Tides rise twice a day.');
 * const { conflicts } = await notes.rewrite((read) => model(`Improve this: ${read}`));
 */
export class Text {
  readonly #source: Source;
  readonly #root = (doc: Y.Doc): Y.Text => textRoot(doc, this.name);
  /** Its name in the partition. An editor binds to `partition.doc.getText('text:' + name)`. */
  readonly name: string;

  /** @internal */
  constructor(source: Source, name: string) {
    this.#source = source;
    this.name = name;
    bindStore(this, 'get');
  }

  /** The whole text. It is empty until someone writes. */
  get(): string {
    return contentOf(this.#source.doc, this.name);
  }

  /** The text in spans, each with the member who wrote it. */
  blame(): readonly Span[] {
    return atOnce(blame(this.#source, this.name));
  }

  /** Adds text at the end, or to rich text, new blocks. Like every write to a text, it turns CRLF into LF. */
  append(text: string): void {
    const content = cleanText(text, this.name);
    const [source, { name }] = [this.#source, this];
    const rich = richIn(source.doc, name);
    if (rich) writeAtOnce(source, name, atOnce(planningAppend(source.doc, name, rich, content)), content);
    else
      source.write({ kind: 'text', name, action: 'append', content }, (transaction) =>
        appendText(transaction, this.#root(transaction.doc), content),
      );
  }

  /** Deletes and inserts at an index in UTF-16 units. An edit that would split a character takes all of it. */
  splice(index: number, deleteCount: number, text = ''): void {
    const content = cleanText(text, this.name);
    assertPlain(this.#source.doc, this.name, 'splice');
    const root = this.#root(this.#source.doc);
    if (![index, deleteCount].every((number) => Number.isInteger(number) && number >= 0) || index > root.length) {
      throw new CoslateError(
        'invalid_input',
        `Cannot splice ${this.name} at ${index}, deleting ${deleteCount}: give an index from 0 to ${root.length} and a count from 0.`,
      );
    }
    const start = splitsCharacter(root, index) ? index - 1 : index;
    const stop = Math.min(index + deleteCount, root.length);
    const end = deleteCount === 0 ? start : splitsCharacter(root, stop) ? stop + 1 : stop;
    this.#source.write({ kind: 'text', name: this.name, action: 'splice', content }, () => {
      root.delete(start, end - start);
      root.insert(start, content);
    });
  }

  /** Replaces the one place where `quote` stands. Rejects with `no_match`, or `ambiguous_match` for several. */
  async replace(quote: string, replacement: string, options?: CallOptions): Promise<{ readonly revision: number }> {
    const texts = { quote: cleanText(quote, this.name), replacement: cleanText(replacement, this.name) };
    return freeze(await this.#source.host.call('text.replace', { ...this.#address, ...texts }, options));
  }

  /**
   * Calls `writer` once with the text, then merges what it returns with whatever others changed meanwhile. Where both
   * changed the same sentence, the present text stays and the result lists a conflict.
   */
  async rewrite(writer: (read: string) => string | Promise<string>, options?: RewriteOptions): Promise<RewriteResult> {
    const format = options?.format;
    argument(textFormat, format, `rewrite ${this.name}`);
    const base = this.get();
    const proposed = cleanText(await writer(base), this.name);
    const input = { ...this.#address, base, proposed, ...(format && { format }) };
    return freeze(await this.#source.host.call('text.rewrite', input, options));
  }

  /**
   * Like `rewrite`, but the text stays as it is, and each change becomes a suggestion for someone to accept or dismiss.
   * The changes are words and phrases for prose, and lines for code. It is for documents and drafts.
   * @example await plan.suggest((read) => model(`Shorten this: ${read}`), { note: 'Shorter.' });
   */
  async suggest(writer: (read: string) => string | Promise<string>, options?: SuggestOptions): Promise<SuggestResult> {
    const { format, note } = options ?? {};
    argument(textFormat, format, `suggest a rewrite of ${this.name}`);
    argument(noteSchema, note, 'suggest with that note');
    const base = this.get();
    const proposed = cleanText(await writer(base), this.name);
    const input = { ...this.#address, base, proposed, note, ...(format && { format }) };
    return freeze(await this.#source.host.call('text.suggest', input, options));
  }

  /**
   * Appends tokens as they come, in one piece whatever others type or move meanwhile, and gives all that it wrote.
   * If the tokens fail or the signal aborts, what was written stays.
   */
  async stream(
    tokens: AsyncIterable<string> | Iterable<string>,
    { signal }: { signal?: AbortSignal } = {},
  ): Promise<string> {
    const { claimSignal } = this.#source.host;
    claimSignal?.throwIfAborted();
    assertPlain(this.#source.doc, this.name, 'stream into');
    let anchor: { doc: Y.Doc; end: StreamEnd } | undefined;
    let written = '';
    let hideCursor: (() => void) | undefined;
    const followCarried = (transaction: Y.Transaction): void => {
      if (anchor) anchor.end = endAfter(transaction, anchor.end);
    };
    const write = (piece: string): void => {
      const content = cleanText(piece, this.name);
      if (!content) return;
      if (anchor && anchor.doc !== this.#source.doc) {
        throw new CoslateError(
          'stale',
          `The stream into ${this.name} stopped, because the replica was reset. Read the text and go on from there.`,
          { details: { written } },
        );
      }
      let isNewPlace = !anchor;
      this.#source.write({ kind: 'text', name: this.name, action: 'stream', content }, (transaction) => {
        const { doc } = transaction;
        const root = this.#root(doc);
        // If what it wrote last was deleted and then compacted away, it goes on at the end.
        const end = anchor && itemAt(doc, anchor.end.last) && continueStream(transaction, root, anchor.end, content);
        if (!anchor) doc.on('afterTransaction', followCarried);
        isNewPlace = end?.moved ?? true;
        anchor = { doc, end: end ?? startStream(transaction, root, content) };
      });
      if (anchor && isNewPlace) {
        // The deleted character that closes the stream stays just behind it, so a cursor there follows by itself.
        const item = { client: anchor.end.last.client, clock: anchor.end.last.clock + 1 };
        const position = Y.createRelativePositionFromJSON({ tname: rootName('text', this.name), item });
        hideCursor?.();
        hideCursor = this.#source.host.showCursor?.(this.#source.name, position);
      }
      written += content;
    };
    const consume = async (): Promise<string> => {
      let held = '';
      for await (const token of tokens) {
        if (signal?.aborted) throw abortError(signal, 'tokens');
        const piece = held + (typeof token === 'string' ? token : cleanText(token, this.name));
        // The other half of a surrogate pair, or the LF of a CRLF, may be in the next token.
        const whole =
          piece.endsWith('\r') || isHighSurrogate(piece.charCodeAt(piece.length - 1)) ? piece.length - 1 : piece.length;
        held = piece.slice(whole);
        write(piece.slice(0, whole));
      }
      if (!signal?.aborted) write(held.toWellFormed());
      return written;
    };
    return abortable(signal, 'tokens', (resolve, reject) => {
      const stop = (): void => reject(claimSignal?.reason);
      claimSignal?.addEventListener('abort', stop);
      consume().then(resolve, reject);
      return () => {
        claimSignal?.removeEventListener('abort', stop);
        anchor?.doc.off('afterTransaction', followCarried);
        hideCursor?.();
      };
    });
  }

  /** Calls `listener` with the whole text after each change. Gives a function that stops the calls. */
  subscribe(listener: (text: string) => void): Unsubscribe {
    const tell = (): void => listener(this.get());
    return unsubscribeAll([this.#root, fragmentChanges(this.name)].map((root) => this.#source.watch(root, tell)));
  }

  get #address(): { partition: string; name: string } {
    return { partition: this.#source.name, name: this.name };
  }
}
