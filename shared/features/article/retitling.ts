import { diffText } from '../../merge/diff.js';

/** A character of a title, and where it is written in the heading. */
interface Written {
  readonly start: number;
  readonly end: number;
  readonly inCode: boolean;
}

/** What a heading holds besides its words: images, the targets of links, and tags. */
const SILENT = String.raw`!\[[^\]]*\](?:\([^)]*\)|\[[^\]]*\])?|\](?:\((?:[^()]|\([^()]*\))*\)|\[[^\]]*\])`;
const PIECES = new RegExp(String.raw`(\`+)(.+?)\1|(${SILENT}|<[^<>]*>)|\\([!-/:-@[-\`{-~])|&#?\w{1,32};|[^]`, 'g');
/** Marks around nothing but removed characters, which stand as NUL meanwhile. */
const EMPTIED = /(\*{1,3}|_{1,3}|~~|`+)\0+\1|\[\0+\](?:\((?:[^()]|\([^()]*\))*\)|\[[^\]]*\])?/g;

/** Longer headings are not worth the search. */
const MAX_LENGTH = 4000;

/** How a title is spelled in Markdown. */
interface Spelling {
  escaped(words: string): string;
  /** What an entity or a tag adds to a title. */
  read(source: string): string;
}

/** Finds each character of a title in its heading, in order. Gives nothing if one is not there. */
function locate(source: string, title: string, { read }: Spelling): Written[] | undefined {
  const found: Written[] = [];
  const take = (words: string, start: number, end: number, inCode = false): void => {
    if (title.startsWith(words, found.length))
      for (let nth = 0; nth < words.length; nth++) found.push({ start, end, inCode });
  };
  const takeEach = (words: string, start: number, inCode: boolean): void => {
    for (let nth = 0; nth < words.length; nth++) take(words.charAt(nth), start + nth, start + nth + 1, inCode);
  };
  for (const { 0: whole, 1: ticks = '', 2: code, 3: silent, 4: sign, index } of source.matchAll(PIECES)) {
    if (code) takeEach(code, index + ticks.length, true);
    else if (silent) takeEach(silent.startsWith('<') ? read(silent) : '', index, false);
    else take(sign ?? (whole.length > 1 ? read(whole) : whole), index, index + whole.length);
  }
  return found.length === title.length ? found : undefined;
}

/** Where new words go between two characters: outside any link or emphasis that ends or starts there. */
function between(source: string, before: Written | undefined, after: Written | undefined): number {
  const [start, end] = [before?.end ?? 0, after?.start ?? source.length];
  const gap = source.slice(start, end);
  if (!before || source[start - 1] === ' ') return start + gap.lastIndexOf(' ') + 1;
  return gap.includes(' ') ? start + gap.indexOf(' ') : end;
}

/**
 * A heading's Markdown with another title. Only the words that differ are changed, so its links, code, emphasis and
 * badges stay. Gives nothing if the old title cannot be found in it.
 */
export function retitled(source: string, from: string, to: string, spelling: Spelling): string | undefined {
  const written = source.length <= MAX_LENGTH ? locate(source, from, spelling) : undefined;
  if (!written) return undefined;
  const pieces = [...source.split(''), ''];
  for (const { index, remove, insert } of diffText(from, to).reverse()) {
    const removed = written.slice(index, index + remove);
    for (const { start, end } of removed) pieces.fill('\0', start, end);
    const [before, after] = [written[index - 1], written[index]];
    const at = removed[0]?.start ?? between(source, before, after);
    const inCode = after?.inCode && at === after.start;
    pieces[at] = (inCode ? insert : spelling.escaped(insert)) + pieces[at];
  }
  // Twice, for emphasis in a link or a link in emphasis.
  return pieces.join('').replace(EMPTIED, '\0').replace(EMPTIED, '').replaceAll('\0', '').trim();
}
