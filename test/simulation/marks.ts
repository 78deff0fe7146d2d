/** One write. Its content holds `text`, which nothing else does, so it can be followed through frames and the log. */
export interface Mark {
  readonly text: string;
  readonly author: string;
  /** The only partitions that may hold it. */
  readonly partitions: readonly string[];
  readonly kind: 'item' | 'tallied' | 'value' | 'text' | 'swap' | 'message' | 'other';
  /** Made by an operation, not by a merging write. */
  decided?: boolean;
  /** For a value: the writes that its writer had seen, and so replaces. */
  replaces?: readonly Mark[];
  /** The claim under which it was made. */
  fence?: number;
  /** The member under whose client id it was written, as that member was then. */
  impersonates?: { name: string; record: unknown };
  /** The commit that first stored it. */
  revision?: number;
  /** Its rewrite conflicted, so it is stored as a suggestion and not in the text. */
  conflicted?: boolean;
  /** Where it was stored, as `<partition>@<generation>`. */
  readonly places: Set<string>;
  /** Its writer was told that it is not saved. With `refused`, that it never will be. */
  reported?: 'unsaved' | 'refused';
  /** Nobody is left to account for it: it was only in the memory of a client that has gone. */
  forfeit?: boolean;
}

export class Marks {
  readonly all: Mark[] = [];

  make(author: string, kind: Mark['kind'], ...partitions: string[]): Mark {
    const mark = { text: `Zq${this.all.length}qZ`, author, kind, partitions, places: new Set<string>() };
    this.all.push(mark);
    return mark;
  }

  /** The marks in some bytes or JSON, with repeats. Yjs stores strings as plain UTF-8. */
  in(content: unknown): Mark[] {
    const text =
      content instanceof Uint8Array
        ? Buffer.from(content.buffer, content.byteOffset, content.length).toString('latin1')
        : (JSON.stringify(content) ?? '');
    return (text.match(/Zq\d+qZ/g) ?? []).flatMap((found) => this.all[Number(found.slice(2, -2))] ?? []);
  }
}
