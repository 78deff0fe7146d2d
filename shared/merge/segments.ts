/** A text cut into items, with nothing but white space between them. */
export class Segments {
  readonly items: string[] = [];
  protected readonly starts: number[] = [];

  constructor(readonly text: string) {}

  add(start: number, end: number): void {
    this.starts.push(start);
    this.items.push(this.text.slice(start, end));
  }

  /** Where an item starts; past the last one, the end of the text. */
  startOf(index: number): number {
    return this.starts[index] ?? this.text.length;
  }

  /** Where the white space before an item starts. */
  gapOf(index: number): number {
    return index === 0 ? 0 : this.startOf(index - 1) + (this.items[index - 1]?.length ?? 0);
  }

  /** The white space before an item, or after the last one. */
  gap(index: number): string {
    return this.text.slice(this.gapOf(index), this.startOf(index));
  }

  /** The text of some items, without the white space around them. */
  slice(from: number, to: number): string {
    return from < to ? this.text.slice(this.startOf(from), this.gapOf(to)) : '';
  }
}

// Repeats are bounded throughout, so that no input makes a pattern slow or exhausts its stack.
export const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;
const LETTER = String.raw`(?![${UNSPACED}])[\p{L}\p{N}_]`;
const ATTACHED = String.raw`(?:\u200d\p{Extended_Pictographic}|[\p{M}\p{Emoji_Modifier}\u200c\u200d\u{e0020}-\u{e007f}])`;
const WORD = new RegExp(
  String.raw`\n|(?:(?:${LETTER}${ATTACHED}{0,64}){1,256}|(?:\p{Regional_Indicator}{2}|[^ \t])${ATTACHED}{0,64})`,
  'gu',
);

/** Words, signs and line breaks. In scripts written without spaces, each character is a word. */
export function wordsOf(text: string): Segments {
  const words = new Segments(text);
  for (const match of text.matchAll(WORD)) words.add(match.index, match.index + match[0].length);
  return words;
}

const CLOSERS = String.raw`["'”’»)\]*_」』）]{0,8}`;
const STOP = new RegExp(
  String.raw`(?<=\S)(?<!^[ \t]{0,64}\.)[.!?…।؟۔]${CLOSERS}(?=[ \t])|[。！？]{1,8}${CLOSERS}(?![\p{M}\u200d])`,
  'gu',
);
const FINISHED = new RegExp(`[.!?…।؟۔。！？]${CLOSERS}$`, 'u');
const ABBREVIATION = /(?:^|[^\p{L}.])(?:Mrs?|Ms|Dr|Prof|St|Fig|vs|cf|approx|al|(?:\p{L}\.){1,3}\p{L})\.$/u;
const MARKER = /^[ \t>]{0,64}(?:[-*+]|\d{1,9}[.)]|#{1,6})[ \t]/;
const OWN_LINE = /^[ \t]{0,64}(?:#|\||```|~~~|<|---|===)/;
const CODE = /[={}]|;$/;
/** A line this long that stops in mid-sentence was probably wrapped. */
const WRAPPED_LENGTH = 50;

export function isFinished(sentence: string): boolean {
  return FINISHED.test(sentence.slice(-10));
}

/** Whether this starts a list item, heading or quotation, or is indented, and so belongs at the start of a line. */
export function startsLine(sentence: string): boolean {
  return MARKER.test(sentence) || /^[ \t>|]/.test(sentence);
}

/** Whether this means something alone, as a line of code does not. */
export function standsAlone(sentence: string): boolean {
  return isFinished(sentence) || MARKER.test(sentence);
}

/** Sentences, each with its indentation and list marker. A line ends one, unless a sentence was wrapped there. */
export function sentencesOf(text: string): Segments {
  const sentences = new Segments(text);
  // The lines of a sentence that may have been wrapped. They are joined only if a full stop follows.
  let open: [start: number, end: number][] = [];
  const closeLines = () => {
    for (const [start, end] of open) sentences.add(start, end);
    open = [];
  };
  let offset = 0;
  let previous = '';
  for (const raw of text.split('\n')) {
    const line = raw.trimEnd();
    if (open.length > 0 && !continues(previous, line)) closeLines();
    let start = 0;
    const finish = (end: number) => {
      sentences.add(open[0]?.[0] ?? offset + start, offset + end);
      open = [];
      start = end;
      while (line[start] === ' ' || line[start] === '\t') start++;
    };
    const marker = MARKER.exec(line)?.[0].length ?? 0;
    for (const stop of line.matchAll(STOP)) {
      const after = stop.index + 1;
      if (stop.index < marker || ABBREVIATION.test(line.slice(Math.max(0, after - 10), after))) continue;
      finish(stop.index + stop[0].length);
    }
    if (start < line.length) {
      if (isFinished(line)) finish(line.length);
      else open.push([offset + start, offset + line.length]);
    }
    previous = line;
    offset += raw.length + 1;
  }
  closeLines();
  return sentences;
}

function continues(previous: string, line: string): boolean {
  if (line === '' || MARKER.test(line) || OWN_LINE.test(line) || OWN_LINE.test(previous)) return false;
  return !CODE.test(previous) && (previous.length >= WRAPPED_LENGTH || /^[ \t>]{0,64}\p{Ll}/u.test(line));
}

/** 0 within a line, 1 between lines, 2 between paragraphs. */
export function breaksIn(gap: string): number {
  const first = gap.indexOf('\n');
  return first < 0 ? 0 : first === gap.lastIndexOf('\n') ? 1 : 2;
}

const TERM = new RegExp(String.raw`[${UNSPACED}]|(?:${LETTER}\p{M}{0,64}){1,256}`, 'gu');

/** The words by which texts are compared: in lower case, and without signs. */
export function termsOf(text: string): string[] {
  return text.toLowerCase().match(TERM) ?? [];
}

export const hasWords = (text = ''): boolean => /[\p{L}\p{N}]/u.test(text);
