import iconv from 'iconv-lite';
import { expect, test } from 'vitest';
import { decodeText, encodeText } from '../../../client/sync/text-style.js';

/** What a file holds after another member has changed its text. */
function edited(bytes: Buffer, change: (text: string) => string) {
  const { text, style } = decodeText(bytes) ?? expect.fail('It was taken for binary.');
  expect(text).not.toMatch(/[\r\ufeff]/);
  return encodeText(change(text), style, () => bytes).bytes;
}

const TEXT = '# Café\n\nDer Bär läuft über die Straße – für 5 €.\n';

test.each([
  ['UTF-8', '', '\n'],
  ['UTF-8', '', '\r\n'],
  ['UTF-8', '', '\r'],
  ['UTF-8', '\ufeff', '\r\n'],
  ['UTF-16LE', '\ufeff', '\r\n'],
  ['UTF-16BE', '\ufeff', '\n'],
  ['UTF-16LE', '', '\n'],
  ['UTF-32LE', '\ufeff', '\n'],
  ['windows-1252', '', '\r\n'],
])('a file keeps its encoding %s, its mark %j and its line ends %j', (encoding, mark, eol) => {
  const spelled = (text: string) => iconv.encode(mark + text.replaceAll('\n', eol), encoding);
  expect(decodeText(spelled(TEXT))?.text).toBe(TEXT);
  expect(edited(spelled(TEXT), (text) => `${text}Schön.\n`)).toEqual(spelled(`${TEXT}Schön.\n`));
});

test('with mixed line ends, each line keeps its own and a new one gets the commonest', () => {
  expect(edited(Buffer.from('a\r\nb\nc\r\n'), (text) => `new\n${text}`).toString()).toBe('new\r\na\r\nb\nc\r\n');
});

test('a character that the encoding lacks makes the file UTF-8', () => {
  expect(edited(iconv.encode(TEXT, 'windows-1252'), (text) => `${text}日本\n`).toString()).toBe(`${TEXT}日本\n`);
});

test('an empty or blank file is text, and an image is not', () => {
  expect(['', ' \n', '\ufeff'].map((text) => decodeText(Buffer.from(text))?.text)).toEqual(['', ' \n', '']);
  expect(decodeText(Buffer.from('89504e470d0a1a0a0000000d49484452', 'hex'))).toBeUndefined();
});
