import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import * as Y from 'yjs';
import { fromBase64, toBase64 } from '../../../server/snapshots/base64.js';
import { type HistoryLine, lineSchema, printLine } from '../../../server/snapshots/history-line.js';
import { indentedJson } from '../../../server/snapshots/json.js';
import { parseLine } from '../../../server/snapshots/json-lines.js';
import { fingerprintOf } from '../../../server/snapshots/replay.js';
import { atOnce } from '../../../shared/base/slices.js';
import { ADMIN_KEY, startWorld } from '../../support/world.js';

const LARGE = randomBytes(1_000_001);
const textOf = (bytes: Uint8Array) => Buffer.from(bytes).toString('base64');
const asJson = (line: HistoryLine) =>
  JSON.stringify(line, function (key, value) {
    return key === 'bytes' ? textOf(this[key]) : value;
  });

test.each([0, 1, 2, 3, LARGE.length])('base64 of %i bytes goes both ways in pieces, with line breaks too', (length) => {
  const bytes = LARGE.subarray(LARGE.length - length);
  const text = textOf(bytes);
  expect([...toBase64(bytes)].join('') === text).toBe(true);
  for (const form of [text, Buffer.from(text), text.replace(/.{75}/g, '$&\r\n')])
    expect(bytes.equals(atOnce(fromBase64(form)))).toBe(true);
});

const entries = [LARGE, Buffer.of(), Buffer.of(1)].map((bytes, nth) => ({ stream: `private/m${nth}`, bytes }));
test.each<HistoryLine>([
  { type: 'state', revision: 1, stream: 'shared', bytes: LARGE },
  { type: 'commit', revision: 1, id: '"bytes":"AAAA"', time: 0, operation: null, erases: [], entries },
])('a long $type line is plain JSON, written and read in pieces', (line) => {
  const [pieces, json] = [[...printLine(line)], asJson(line)];
  expect(pieces.join('') === `${json}\n`).toBe(true);
  expect(Math.max(...pieces.map(({ length }) => length))).toBeLessThan(300_000);
  expect([...parseLine(Buffer.from(json), lineSchema, 'it')].length).toBeGreaterThan(5);
  for (const form of [json, json.replaceAll('/', '\\/'), json.replaceAll('"bytes":', '"bytes": ')])
    expect(asJson(atOnce(parseLine(Buffer.from(form), lineSchema, 'it'))) === json).toBe(true);
  expect(() => atOnce(parseLine(Buffer.from(json.slice(0, 900_000)), lineSchema, 'it'))).toThrow('it is not JSON');
});

test('a wide item is laid out in pieces too', () => {
  const wide = Object.fromEntries(Array.from({ length: 20_000 }, (_, nth) => [`key${nth}`, [nth]]));
  const state = { lists: { log: [{ wide, absent: undefined }] } };
  const pieces = [...indentedJson(state)];
  expect(pieces.join('') === JSON.stringify(state, null, 2)).toBe(true);
  expect(Math.max(...pieces.map(({ length }) => length))).toBeLessThan(100);
});

test('a fingerprint tells which items are deleted, however they are split', () => {
  const fingerprintAfter = (length: number, ...deleted: [number, number][]) => {
    const doc = new Y.Doc({ gc: deleted.length < 2 });
    doc.clientID = 1;
    doc.getText().insert(0, 'x'.repeat(length));
    for (const [index, count] of deleted) doc.getText().delete(index, count);
    return atOnce(fingerprintOf(doc));
  };
  expect(fingerprintAfter(9, [2, 1], [2, 1])).toBe(fingerprintAfter(9, [2, 2]));
  const others = [[], [[0, 9]], [[2, 2]], [[2, 3]], [[3, 2]]].map((deleted) => fingerprintAfter(9, ...deleted));
  expect(new Set([...others, fingerprintAfter(8)]).size).toBe(6);
});

test('a workspace whose manifest, article and commits are large comes back from a snapshot', async () => {
  const world = await startWorld();
  await world.create(Array.from({ length: 100 }, (_, nth) => `m${nth}`));
  const [markdown, text] = [`# Tides\n\n${'The tide turns. '.repeat(2000).trim()}\n`, 'ebb '.repeat(700_000)];
  await world.workspace.call('article.import', { markdown });
  await world.workspace.call('text.append', { name: 'long', text });

  const { files } = await world.workspace.call('workspace.snapshot', { private: true, history: true });
  expect(atob(files.find(({ path }) => path === 'article.md').base64)).toBe(markdown);
  const headers = { authorization: `Bearer ${ADMIN_KEY}`, 'content-type': 'application/json' };
  const body = JSON.stringify({ files, name: 'copy' });
  expect((await fetch(`${world.url}/v1/workspace.load`, { method: 'POST', headers, body })).status).toBe(200);
  expect((await world.admin.workspace('copy').read()).texts.long === text).toBe(true);
}, 60_000);
