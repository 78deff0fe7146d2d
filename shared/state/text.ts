import * as Y from 'yjs';
import { blame } from '../history/blame.js';
import { CoslateError } from '../protocol/errors.js';
import type { Span } from '../protocol/operations/history.js';
import type { CallOptions } from '../protocol/operations/table.js';
import { abortable, abortError } from '../protocol/runtime.js';
import {
  appendText,
  cleanText,
  continueRun,
  isHighSurrogate,
  readText,
  splitsCharacter,
  startRun,
  textRoot,
} from './characters.js';
import { freeze } from './json.js';
import type { TextConflict } from './merge.js';
import { type Source, subscribe, type Unsubscribe } from './source.js';

export interface RewriteResult {
  /** Passages that someone else changed too. The present text stayed. */
  readonly conflicts: readonly Readonly<TextConflict>[];
  readonly revision: number;
}

/** Text that several members edit at once. It has no blind overwrite: `rewrite` merges. */
export class Text {
  readonly #source: Source;
  readonly #root = (doc: Y.Doc): Y.Text => textRoot(doc, this.name);
  /** The Y.Text root is `text:` followed by this. */
  readonly name: string;

  /** @internal */
  constructor(source: Source, name: string) {
    this.#source = source;
    this.name = name;
  }

  get(): string {
    return readText(this.#root(this.#source.doc));
  }

  /** The text in spans, each with the member who wrote it. */
  blame(): readonly Span[] {
    return blame(this.#source, this.name);
  }

  append(text: string): void {
    const content = cleanText(text, this.name);
    this.#source.write({ kind: 'text', name: this.name, action: 'append', content }, (transaction) =>
      appendText(transaction, this.#root(transaction.doc), content),
    );
  }

  /** Deletes and inserts at an index in UTF-16 units. An edit that would split a character takes all of it. */
  splice(index: number, deleteCount: number, text = ''): void {
    const content = cleanText(text, this.name);
    const root = this.#root(this.#source.doc);
    if (
      !(
        Number.isInteger(index) &&
        index >= 0 &&
        index <= root.length &&
        Number.isInteger(deleteCount) &&
        deleteCount >= 0
      )
    ) {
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

  /** Replaces the one place where `quote` stands. No match, or several, is an error. */
  async replace(quote: string, replacement: string, options?: CallOptions): Promise<{ readonly revision: number }> {
    const input = {
      ...this.#address,
      quote: cleanText(quote, this.name),
      replacement: cleanText(replacement, this.name),
    };
    return freeze(await this.#source.host.call('text.replace', input, options));
  }

  /** Gives the text to `writer`, then merges what comes back with whatever others changed meanwhile. */
  async rewrite(writer: (read: string) => string | Promise<string>, options?: CallOptions): Promise<RewriteResult> {
    const base = this.get();
    const proposed = cleanText(await writer(base), this.name);
    return freeze(await this.#source.host.call('text.rewrite', { ...this.#address, base, proposed }, options));
  }

  /**
   * Appends tokens as they come, in one piece whatever others type meanwhile, and gives all that it wrote.
   * If the tokens fail or the signal aborts, what was written stays.
   */
  async stream(
    tokens: AsyncIterable<string> | Iterable<string>,
    { signal }: { signal?: AbortSignal } = {},
  ): Promise<string> {
    const { claimSignal } = this.#source.host;
    claimSignal?.throwIfAborted();
    let anchor: { doc: Y.Doc; id: Y.ID } | undefined;
    let written = '';
    let hideCursor: (() => void) | undefined;
    const write = (piece: string): void => {
      const content = cleanText(piece, this.name);
      if (!content) return;
      if (anchor && anchor.doc !== this.#source.doc) {
        throw new CoslateError(
          'stale',
          `The stream into ${this.name} stopped, because the replica was reset. Read the text and go on from there.`,
          {
            details: { written },
          },
        );
      }
      this.#source.write({ kind: 'text', name: this.name, action: 'stream', content }, (transaction) => {
        const { doc } = transaction;
        const root = this.#root(doc);
        anchor = {
          doc,
          id: anchor ? continueRun(transaction, root, anchor.id, content) : startRun(transaction, root, content),
        };
      });
      if (anchor && !written) {
        // The deleted character that closes the run stays just behind it, so a cursor there follows by itself.
        const item = { client: anchor.id.client, clock: anchor.id.clock + 1 };
        const position = Y.createRelativePositionFromJSON({ tname: `text:${this.name}`, item });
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
        hideCursor?.();
      };
    });
  }

  subscribe(listener: (text: string) => void): Unsubscribe {
    return subscribe(this.#source, this.#root, () => this.get(), listener);
  }

  get #address(): { partition: string; name: string } {
    return { partition: this.#source.name, name: this.name };
  }
}
