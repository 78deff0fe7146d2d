import chardet from 'chardet';
import { CoslateError, quote } from './errors.js';

/** The options of `decodeTextFile`. */
export interface DecodeOptions {
  /** The file's encoding, by any name that `TextDecoder` knows, such as `windows-1250`. By default it is detected. */
  readonly encoding?: string | undefined;
  /** Called with the detected encoding, unless that is UTF-8. Show it, since a short text can be taken for another. */
  readonly onDetected?: ((encoding: string) => void) | undefined;
  /** Takes a file that is empty or has only white space, which is otherwise refused. */
  readonly allowBlank?: boolean | undefined;
}

/** The share of control characters above which a file is not text. */
const MAX_CONTROL_SHARE = 0.05;
/** Bytes that the encoding leaves unassigned, or damaged UTF-8 that was read as Western text. */
const MISREAD = /[\x80-\x9f]|[ÂÃ][\u00a0-¿]|â€|ðŸ|^ï»¿/;
/** A file is in this encoding unless another leads it by `MIN_LEAD` of chardet's 100 points, on `MIN_ACCENTS` bytes. */
const WESTERN = 'windows-1252';
const MIN_LEAD = 10;
const MIN_ACCENTS = 5;
const SAMPLE_BYTES = 4096;
/** Code points that no real text has. Emoji are left out, since a file may be newer than this engine's tables. */
const UNASSIGNED = /(?=[^\u{10000}-\u{1ffff}])[\p{Cn}\p{Co}]/u;

/**
 * Turns a user's file into well-formed text with LF line ends and no byte-order mark. Throws `invalid_input`, with
 * `name` in the message, for a file that is blank, binary or damaged.
 *
 * @example
 * await me.article.importMarkdown(decodeTextFile(await readFile('guide.md'), 'guide.md'));
 */
export function decodeTextFile(bytes: Uint8Array, name: string, options: DecodeOptions = {}): string {
  const refusal = (cause: string) => new CoslateError('invalid_input', `Cannot read ${quote(name, 300)}: ${cause}`);
  if (options.encoding !== undefined && decode(new Uint8Array(), options.encoding) === undefined)
    throw refusal(`there is no encoding ${quote(options.encoding)}. Give one such as "utf-8" or "windows-1250".`);
  const encoding = options.encoding ?? detect(bytes);
  const text = decode(bytes, encoding);
  const guessed = options.encoding === undefined && !encoding.startsWith('UTF');
  if (isBinary(text ?? (guessed ? new TextDecoder().decode(bytes) : '')))
    throw refusal('it is a binary file, not text. Save it as Markdown or plain text, in UTF-8.');
  if (text === undefined || (guessed && MISREAD.test(text)))
    throw refusal(`it is damaged, cut short or not in ${encoding}. Save it as UTF-8, or convert it with "iconv".`);
  if (text.trim() === '' && !options.allowBlank)
    throw refusal(`it ${text === '' ? 'is empty' : 'is blank'}. Choose a file with text in it.`);
  if (options.encoding === undefined && encoding !== 'UTF-8') options.onDetected?.(encoding);
  return text.replace(/^\ufeff+/, '').replace(/\r\n?/g, '\n');
}

/**
 * chardet goes by the look of a language, so it takes English in UTF-8 with one accent for Latin-1, and knows UTF-16
 * only by its mark. It is asked about the rest. ISO-2022-JP is valid UTF-8 too, but has an escape sequence.
 */
function detect(bytes: Uint8Array): string {
  const hasZero = bytes.includes(0);
  const unicode = (hasZero ? ['UTF-8', 'UTF-16LE', 'UTF-16BE'] : ['UTF-8']).find((encoding) => {
    const text = decode(bytes, encoding);
    if (text === undefined || text.includes('\x1b$B')) return false;
    // A stray zero in UTF-8 is refused later. It must not make the file pass for UTF-16, as almost any bytes can.
    if (encoding === 'UTF-8') return !hasZero || !hasManyControls(text);
    const isMostlyAscii = text.replace(/[^!-~]+/g, '').length * 2 > text.length;
    return !isBinary(text) && (isMostlyAscii || /[ \n\r]/.test(text)) && !UNASSIGNED.test(text);
  });
  // With a zero in it, it is binary or has a mark at its start. chardet would take a second for each megabyte.
  return unicode ?? clearMatch(hasZero ? bytes.subarray(0, SAMPLE_BYTES) : bytes) ?? WESTERN;
}

/** chardet's best match, if it is well founded. It names one even for a few letters, or a language that it lacks. */
function clearMatch(bytes: Uint8Array): string | undefined {
  // Estonian is written in Windows-1252 too, and chardet takes Finnish for it.
  const matches = chardet.analyse(bytes).filter(({ confidence, lang }) => confidence > 0 && lang !== 'et');
  const [best] = matches;
  const rival = matches.find(({ name }) => name === WESTERN || name === 'ISO-8859-1')?.confidence ?? 0;
  const text = new TextDecoder(WESTERN).decode(bytes);
  // A mark or an escape sequence names the encoding, and Western words seldom have four accents in a row.
  if (!best || /^(UTF-[13]|ISO-2022)/.test(best.name) || /[À-ÿ]{4}/.test(text)) return best?.name;
  const accents = text.replace(/\p{ASCII}+/gu, '').length;
  return accents >= MIN_ACCENTS && best.confidence > rival + MIN_LEAD ? best.name : undefined;
}

/** Undefined unless the encoding is known and every byte is valid in it. */
function decode(bytes: Uint8Array, encoding: string): string | undefined {
  try {
    if (/^UTF-32[LB]E$/i.test(encoding)) return decodeUtf32(bytes, /LE/i.test(encoding));
    // Outside a stream, some Node releases read the curly quotes of Windows-1252 as control characters.
    const decoder = new TextDecoder(encoding, { fatal: true });
    return decoder.decode(bytes, { stream: true }) + decoder.decode();
  } catch {
    return undefined;
  }
}

/** `TextDecoder` has no UTF-32. */
function decodeUtf32({ buffer, byteOffset, length }: Uint8Array, littleEndian: boolean): string | undefined {
  const view = new DataView(buffer, byteOffset, length);
  let text = '';
  for (let at = 0; at < length; at += 4) text += String.fromCodePoint(view.getUint32(at, littleEndian));
  return text.isWellFormed() ? text.replace(/^\ufeff/, '') : undefined;
}

const isBinary = (text: string): boolean => text.includes('\0') || text.startsWith('%PDF-') || hasManyControls(text);

/** Tabs, line and page breaks, and the escape that colours a log are text. */
function hasManyControls(text: string): boolean {
  const controls = text.replaceAll('\x1b', '').match(/[^\P{Cc}\t-\r\x7f-\x9f]/gu)?.length ?? 0;
  return controls > Math.max(1, text.length * MAX_CONTROL_SHARE);
}
