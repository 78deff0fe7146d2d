import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeTextFile } from '../../shared/text-file.js';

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
  ['zeros', Buffer.alloc(64), 'binary'],
  ['UTF-16 cut short', utf16('\ufeffTides').subarray(0, -1), 'cut short'],
  ['half a character', utf16('\ufeffa\ud83d'), 'damaged'],
  ['damaged UTF-8', Buffer.concat([Buffer.from('The café is open '), latin1('\xff')]), 'iconv'],
  ['Russian in Windows-1251', latin1('# Tides and boats\n\xcf\xf0\xe8\xeb\xe8\xe2'), 'iconv'],
  ['Polish in Windows-1250', latin1('Przyp\xb3yw nadchodzi'), 'iconv'],
  ['Czech in Windows-1250', latin1('P\xf8\xedliv stoup\xe1 rychle'), 'iconv'],
  ['Japanese in Shift JIS', latin1('\x82\xb1\x82\xf1\x82\xc9\x82\xbf\x82\xcd'), 'iconv'],
])('%s is refused, naming the file and the cause', (_, bytes, cause) => {
  expect(() => decodeTextFile(bytes, 'notes.md')).toThrow(
    expect.objectContaining({ code: 'invalid_input', message: expect.stringMatching(`"notes.md".*${cause}`) }),
  );
});
