import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeTextFile } from '../../../shared/base/text-file.js';

const utf16 = (text: string) => Buffer.from(text, 'utf16le');
const utf32 = (text: string) => Buffer.from(Uint32Array.from([...text], (each) => each.codePointAt(0) ?? 0).buffer);
const latin1 = (text: string) => Buffer.from(text, 'latin1');

const encoders: Record<string, (text: string) => Uint8Array> = {
  'UTF-8': (text) => Buffer.from(text),
  'UTF-8 with a mark': (text) => Buffer.from(`\ufeff${text}`),
  'UTF-16LE': utf16,
  'UTF-16BE': (text) => utf16(text).swap16(),
  'UTF-16LE with a mark': (text) => utf16(`\ufeff${text}`),
  'UTF-16BE with a mark': (text) => utf16(`\ufeff${text}`).swap16(),
  'UTF-32LE with a mark': (text) => utf32(`\ufeff${text}`),
  'UTF-32BE with a mark': (text) => utf32(`\ufeff${text}`).swap32(),
};

test.each(Object.entries(encoders))('%s comes back as LF text', (_, encode) => {
  const line = fc.constantFrom('# Tides', 'café “x”', '潮水一天上涨两次。', 'Прилив идёт', '😀', 'مرحبا');
  fc.assert(
    fc.property(fc.array(line, { minLength: 1 }), fc.constantFrom('\n', '\r\n', '\r'), (lines, ending) => {
      expect(decodeTextFile(encode(lines.join(ending) + ending), 'a.md')).toBe(`${lines.join('\n')}\n`);
    }),
    { seed: 7 },
  );
});

test.each([
  ['\x93Caf\xe9\x94 \x96 it\x92s \x805\x85', '“Café” – it’s €5…'],
  ['Gr\xf6\xdfe und Ma\xdf', 'Größe und Maß'],
  ['A informa\xe7\xe3o est\xe1 nas op\xe7\xf5es', 'A informação está nas opções'],
])('Western text in Windows-1252 is read: %#', (bytes, text) => {
  expect(decodeTextFile(latin1(bytes), 'a.md')).toBe(text);
});

test.each([
  ['an empty file', Buffer.alloc(0), 'is empty'],
  ['a mark alone', Buffer.from('\ufeff'), 'is empty'],
  ['a blank file', Buffer.from(' \r\n\t'), 'is blank'],
  ['an image', latin1('\x89PNG\r\n\x1a\n\0\0\0\rIHDR'), 'binary'],
  ['an archive', gzipSync('Tides rise.'), 'binary'],
  ['a PDF', Buffer.from('%PDF-1.4\n1 0 obj'), 'binary'],
  ['UTF-8 with a stray zero', Buffer.from('# Tide\nThe moon pulls the water.\n\0'), 'binary'],
  ['zeros', Buffer.alloc(64), 'binary'],
  ['UTF-16 cut short', utf16('\ufeffTides').subarray(0, -1), 'cut short'],
  ['half a character', utf16('\ufeffa\ud83d'), 'damaged'],
  ['damaged UTF-8', Buffer.concat([Buffer.from('The café is open '), latin1('\xff')]), 'iconv'],
  ['marked UTF-8 with a bad byte', latin1('\xef\xbb\xbfThe door is open \xff'), 'damaged'],
])('%s is refused, naming the file and the cause', (_, bytes, cause) => {
  expect(() => decodeTextFile(bytes, 'notes.md')).toThrow(
    expect.objectContaining({ code: 'invalid_input', message: expect.stringMatching(`"notes.md".*${cause}`) }),
  );
});

/** Encodes by looking each character up among all that the encoding's decoder gives for one or two bytes. */
function encoded(text: string, encoding: string): Uint8Array {
  const decoder = new TextDecoder(encoding);
  const table = new Map<string, number[]>();
  for (let code = encoding === 'Shift_JIS' ? 0xffff : 0xff; code >= 0; code--) {
    const bytes = code > 0xff ? [code >> 8, code & 0xff] : [code];
    table.set(decoder.decode(Uint8Array.from(bytes), { stream: true }) + decoder.decode(), bytes);
  }
  return Uint8Array.from([...text].flatMap((character) => table.get(character) ?? []));
}

test.each([
  ['windows-1250', '# Moře\n\nPříliv přichází dvakrát denně, protože Měsíc přitahuje vodu v oceánech.\n'],
  [
    'windows-1250',
    'Przypływ nadchodzi dwa razy dziennie, ponieważ Księżyc przyciąga wodę. To się nie zmieni, jeśli świeci.',
  ],
  ['windows-1251', '# Приливы\n\nПрилив приходит два раза в день, потому что Луна притягивает воду.\n'],
  ['Shift_JIS', '潮は一日に二回満ちます。これは月が海の水を引っ張るからです。'],
])('%s is detected, and the caller is told: %#', (encoding, text) => {
  const detected: string[] = [];
  expect(decodeTextFile(encoded(text, encoding), 'a.md', { onDetected: (name) => detected.push(name) })).toBe(text);
  expect(detected).toEqual([encoding]);
});

test.each([
  '© 2020 Acme',
  '10 µm × 5 m²',
  'Café',
  'Größe',
  'Città',
  'Hej då',
  'Smørrebrød',
  'Räksmörgås',
  'Hyvää päivää',
  'Šokolaad ja žürii on täna öösel mõlemad siin, sest tõus ja mõõn käivad kaks korda ööpäevas.',
])('Western text is not taken for another encoding: %s', (text) => {
  const detected: string[] = [];
  const onDetected = (name: string) => detected.push(name);
  expect(decodeTextFile(encoded(text, 'windows-1252'), 'a.md', { onDetected })).toBe(text);
  expect(detected).toEqual(['windows-1252']);
});

test.each(['Café', 'Wait…', 'Räksmörgås', 'Tides😀'])('one word in UTF-16 with no mark is read: %s', (text) => {
  expect([utf16(text), utf16(text).swap16()].map((bytes) => decodeTextFile(bytes, 'a.md'))).toEqual([text, text]);
});

test('a guess that leaves bytes unassigned is refused', () => {
  const bytes = encoded('Příliš žluťoučký kůň úpěl ďábelské ódy.', 'windows-1250');
  expect(() => decodeTextFile(bytes, 'a.md')).toThrow('not in windows-1252');
});

test.each([
  ['windows-1251', '# Tides and boats\nПрилив'],
  ['windows-1250', 'Przypływ nadchodzi'],
  ['windows-1250', 'Příliv stoupá rychle'],
  ['Shift_JIS', 'こんにちは'],
])('a text too short to detect is read in the %s that was named: %#', (encoding, text) => {
  expect(decodeTextFile(encoded(text, encoding), 'a.md', { encoding, onDetected: expect.unreachable })).toBe(text);
});

test.each([
  ['one accent in much English', `A café. ${'The tide comes in twice a day, and the boats wait for it. '.repeat(9)}`],
  ['a coloured log', '\x1b[1mok\x1b[0m \x1b[2mno\x1b[0m'],
])('UTF-8 with %s is read, with no remark', (_, text) => {
  expect(decodeTextFile(Buffer.from(text), 'a.md', { onDetected: expect.unreachable })).toBe(text);
});

test('a file that is not valid in the encoding that was named is refused', () => {
  expect(() => decodeTextFile(latin1('caf\xe9'), 'a.md', { encoding: 'utf-8' })).toThrow(/"a.md".*not in utf-8/);
});

test('an encoding that does not exist is not blamed on the file', () => {
  expect(() => decodeTextFile(latin1('tide'), 'a.md', { encoding: 'latin-99' })).toThrow(/no encoding "latin-99"/);
});
