import { isUtf8 } from 'node:buffer';
import iconv from 'iconv-lite';
import { ignoring } from '../../shared/base/errors.js';
import { decodeTextFile } from '../../shared/base/text-file.js';
import { align, eachKept } from '../../shared/merge/align.js';

/** How a file spells its text. A document knows nothing of this: it is Unicode, and its lines end in LF. */
export interface TextStyle {
  readonly encoding: string;
  readonly bom: boolean;
  /** The line end that the file uses most. */
  readonly eol: string;
  /** Whether it uses others too. */
  readonly mixed: boolean;
}

export const PLAIN: TextStyle = { encoding: 'UTF-8', bom: false, eol: '\n', mixed: false };

const LINE_END = /\r\n?|\n/g;
const isUnicode = (encoding: string): boolean => encoding.startsWith('UTF');

function detectedEncoding(bytes: Buffer): string | undefined {
  let encoding = PLAIN.encoding;
  try {
    decodeTextFile(bytes, 'file', { onDetected: (detected) => (encoding = detected) });
    return encoding;
  } catch (error) {
    return ignoring('invalid_input')(error);
  }
}

/** The encodings to try, in order. A file keeps the one that it had, since a guess may change with the text. */
function* encodingsOf(bytes: Buffer, known: TextStyle | undefined): Generator<string | undefined> {
  const utf8 = isUtf8(bytes) ? bytes.toString() : undefined;
  const isAscii = utf8?.length === bytes.length;
  if (known && !isUnicode(known.encoding) && (utf8 === undefined || isAscii)) yield known.encoding;
  if (utf8?.trim() === '') yield PLAIN.encoding;
  yield detectedEncoding(bytes);
  // A document may hold control characters that would make a new file pass for binary.
  if (known && (utf8 !== undefined || known.encoding !== PLAIN.encoding)) yield known.encoding;
}

/**
 * Reads a file as text. Gives undefined for one that is binary, or that could not be written again byte for byte.
 * `known` is the style that the file had before.
 */
export function decodeText(bytes: Buffer, known?: TextStyle): { text: string; style: TextStyle } | undefined {
  for (const encoding of encodingsOf(bytes, known)) {
    if (encoding === undefined || !iconv.encodingExists(encoding)) continue;
    const raw = iconv.decode(bytes, encoding, { stripBOM: false });
    if (!raw.isWellFormed() || !iconv.encode(raw, encoding).equals(bytes)) continue;
    const ends = new Map<string, number>();
    for (const [end] of raw.matchAll(LINE_END)) ends.set(end, (ends.get(end) ?? 0) + 1);
    const [eol] = [...ends].sort((a, b) => b[1] - a[1])[0] ?? [(known ?? PLAIN).eol];
    const bom = raw.startsWith('\ufeff');
    return {
      text: raw.slice(bom ? 1 : 0).replace(LINE_END, '\n'),
      style: { encoding, bom, eol, mixed: ends.size > 1 },
    };
  }
  return undefined;
}

/** Gives each line that `before` has too the end that it had there. */
function withEndsOf(before: string, lines: readonly string[], eol: string): string {
  const [oldLines, oldEnds] = [before.split(LINE_END), before.match(LINE_END) ?? []];
  const ends = lines.map(() => eol);
  eachKept(align(oldLines, lines), oldLines.length, (old, now) => {
    ends[now] = oldEnds[old] ?? eol;
  });
  // A CR and then an empty line that ends in LF would read as one line end.
  const endAt = (at: number) => (ends[at] === '\r' && lines[at + 1] === '' && ends[at + 1] === '\n' ? '\n' : ends[at]);
  return lines.map((line, at) => (at < lines.length - 1 ? line + endAt(at) : line)).join('');
}

/**
 * Spells a text in a file's style. A text that the encoding cannot hold is written in UTF-8, and the style that is
 * given back says so. `before` gives the file's present bytes.
 */
export function encodeText(text: string, style: TextStyle, before: () => Buffer): { bytes: Buffer; style: TextStyle } {
  const { encoding, bom, eol, mixed } = style;
  const lines = text.split('\n');
  const raw =
    (bom ? '\ufeff' : '') + (mixed ? withEndsOf(iconv.decode(before(), encoding), lines, eol) : lines.join(eol));
  const bytes = iconv.encode(raw, encoding);
  if (isUnicode(encoding) || iconv.decode(bytes, encoding) === raw) return { bytes, style };
  return { bytes: Buffer.from(raw), style: { ...style, encoding: PLAIN.encoding } };
}
