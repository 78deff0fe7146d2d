import { CoslateError, quote } from './protocol/errors.js';

type Encoding = 'UTF-8' | 'UTF-16LE' | 'UTF-16BE' | 'UTF-32LE' | 'UTF-32BE';

/** UTF-32LE comes before UTF-16LE, whose mark is the start of its own. */
const BYTE_ORDER_MARKS: readonly [Encoding, readonly number[]][] = [
  ['UTF-32LE', [0xff, 0xfe, 0, 0]],
  ['UTF-32BE', [0, 0, 0xfe, 0xff]],
  ['UTF-8', [0xef, 0xbb, 0xbf]],
  ['UTF-16LE', [0xff, 0xfe]],
  ['UTF-16BE', [0xfe, 0xff]],
];

/** Bytes 0x80 to 0x9F, which some Node releases decode as Latin-1 controls. U+FFFD marks the unassigned ones. */
const WINDOWS_1252 = '€\ufffd‚ƒ„…†‡ˆ‰Š‹Œ\ufffdŽ\ufffd\ufffd‘’“”•–—˜™š›œ\ufffdžŸ';

/** The share of control characters above which a file is not text. */
const MAX_CONTROL_SHARE = 0.05;

/**
 * Turns a user's file into well-formed text with LF line ends and no byte-order mark. A file that is blank, binary,
 * damaged or in an encoding that cannot be told for sure is refused.
 */
export function decodeTextFile(bytes: Uint8Array, name: string): string {
  const refusal = (cause: string) => new CoslateError('invalid_input', `Cannot read ${quote(name, 300)}: ${cause}`);
  const binary = () => refusal('it is a binary file, not text. Save it as Markdown or plain text, in UTF-8.');
  const unknown = () =>
    refusal(
      'it is not valid UTF-8, and its encoding cannot be told for sure. Save it as UTF-8, or convert it with ' +
        '"iconv -f <its encoding> -t UTF-8".',
    );

  const [encoding, mark] = BYTE_ORDER_MARKS.find(([, each]) => each.every((byte, i) => bytes[i] === byte)) ?? [];
  let text = decode(bytes.subarray(mark?.length), encoding ?? 'UTF-8');
  if (!encoding && (text === undefined || isBinary(text))) text = unmarkedUtf16(bytes) ?? text;
  if (text === undefined) {
    if (encoding) throw refusal(`it is marked as ${encoding} but is damaged or cut short. Save it again as UTF-8.`);
    text = windows1252(bytes);
    if (!isBinary(text) && !isPlainlyWestern(text)) throw unknown();
  }
  if (isBinary(text)) throw binary();
  // ISO-2022-JP is valid UTF-8 too, and gives itself away by this escape sequence.
  if (text.includes('\x1b$B')) throw unknown();
  if (text.trim() === '') throw refusal(`it ${text === '' ? 'is empty' : 'is blank'}. Choose a file with text in it.`);
  return text.replace(/^\ufeff+/, '').replace(/\r\n?/g, '\n');
}

/** Undefined unless every byte is valid in the encoding. */
function decode(bytes: Uint8Array, encoding: Encoding): string | undefined {
  if (encoding === 'UTF-8') {
    try {
      return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
    } catch (error) {
      if (error instanceof TypeError) return undefined;
      throw error;
    }
  }
  const width = encoding.startsWith('UTF-16') ? 2 : 4;
  if (bytes.length % width !== 0) return undefined;
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  const little = encoding.endsWith('LE');
  const codes = new Uint32Array(bytes.length / width).map((_, i) =>
    width === 2 ? view.getUint16(i * 2, little) : view.getUint32(i * 4, little),
  );
  if (width === 4 && codes.some((code) => code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))) return undefined;
  const text = textOf(codes);
  return text.isWellFormed() ? text : undefined;
}

function windows1252(bytes: Uint8Array): string {
  return textOf(new Uint32Array(bytes).map((byte) => WINDOWS_1252[byte - 0x80]?.charCodeAt(0) ?? byte));
}

function textOf(codes: Uint32Array): string {
  const chunk = 8192;
  let text = '';
  for (let i = 0; i < codes.length; i += chunk) text += String.fromCodePoint(...codes.subarray(i, i + chunk));
  return text;
}

function isBinary(text: string): boolean {
  if (text.includes('\0') || text.startsWith('%PDF-')) return true;
  let controls = 0;
  for (let i = 0; i < text.length; i++) {
    const code = text.charCodeAt(i);
    // Tabs, line and page breaks, and the escape that colours a log are text.
    if (code < 9 || (code > 13 && code < 32 && code !== 27)) controls++;
  }
  return controls > Math.max(1, text.length * MAX_CONTROL_SHARE);
}

/** Almost any bytes are valid UTF-16, so this asks for real characters, with spaces or mostly ASCII among them. */
function unmarkedUtf16(bytes: Uint8Array): string | undefined {
  let best: { text: string; ascii: number } | undefined;
  for (const encoding of ['UTF-16LE', 'UTF-16BE'] as const) {
    const text = decode(bytes, encoding);
    if (text === undefined || isBinary(text) || /(?=[^\u{10000}-\u{1ffff}])[\p{Cn}\p{Co}]/u.test(text)) continue;
    const ascii = text.replace(/[^\t\n\r -~]+/g, '').length;
    if ((/[ \n\r]/.test(text) || ascii * 2 > text.length) && ascii > (best?.ascii ?? 0)) best = { text, ascii };
  }
  return best?.text;
}

/** What text in other encodings looks like when it is read as Windows-1252. */
const MISREADINGS: readonly ((text: string) => boolean)[] = [
  (text) => text.includes('\ufffd'),
  // Damaged UTF-8.
  (text) => /[ÂÃ][\u00a0-¿]|â€|ðŸ/.test(text),
  // Cyrillic, Greek, Hebrew, Arabic and East Asian text, where whole words are outside ASCII.
  (text) => /[^\p{ASCII}\u00a0«»“”„‘’…–—•]{4}/u.test(text),
  (text) => text.replace(/[^À-ÿ]+/g, '').length > Math.max(1, text.replace(/[^A-Za-z]+/g, '').length / 2),
  // Polish, Mac Roman and DOS, which put signs and capitals inside words.
  (text) => /[a-z][\u00a1-\u00ac¯±-³¶¸-º¼-¿‚ƒ„†‡ˆ‰˜][a-z]|[a-z][À-ÖØ-ÞŠŒŽŸ]/.test(text),
  // Czech, Turkish and Hungarian, which give mixtures of letters that no Western language has.
  (text) => /ì[a-z]/.test(text) || (/ø/.test(text) && /[íšž]/.test(text) && !/[æåð]/.test(text)),
  (text) => /[ýþð]/.test(text) && !/[áíóúæ]/.test(text),
  (text) => /õ(?!e)/.test(text) && /á/.test(text),
];

function isPlainlyWestern(text: string): boolean {
  return !MISREADINGS.some((shows) => shows(text));
}
