import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { readAdminKey } from '../../../server/base/admin-key.js';
import { findAddress, recordAddress } from '../../../server/cli/address.js';
import { onSqlite } from '../../support/postgres.js';
import { scratchFolder, startWorld } from '../../support/world.js';

test.each([' spaced ', 'file:café?#%41', ':memory:'])('a data folder may be named %j', async (data) => {
  onSqlite();
  const home = process.cwd();
  process.chdir(scratchFolder());
  onTestFinished(() => process.chdir(home));
  const world = await startWorld({ data });
  await world.create(['ann']);
  await world.workspace.importMarkdown('# Tides\n\nThe moon pulls.\n');
  await world.restart();
  expect((await world.workspace.call('memory.recall', { query: 'moon' })).results).toHaveLength(1);
});

function folderSavedAs(encoding: BufferEncoding): string {
  const folder = scratchFolder();
  const save = (name: string, text: string) =>
    writeFileSync(join(folder, name), `\ufeff${text.replaceAll('\n', '\r\n')}`, encoding);
  recordAddress(folder, 'http://127.0.0.1:4455');
  save('server.json', readFileSync(join(folder, 'server.json'), 'utf8'));
  save('admin.key', 'secret\n');
  return folder;
}

test('the key and the address survive being saved as marked UTF-8 with CRLF', () => {
  const folder = folderSavedAs('utf8');
  expect([findAddress(folder), readAdminKey(folder)]).toEqual(['http://127.0.0.1:4455', 'secret']);
});

test('a key or an address that was saved as UTF-16 is refused with that cause', () => {
  const folder = folderSavedAs('utf16le');
  expect(() => readAdminKey(folder)).toThrow(/admin\.key is not UTF-8/);
  expect(() => findAddress(folder)).toThrow(/Cannot tell which server.*utf-8/);
});

test.each(['', '\r\n'])('an admin key file that holds only %j says how to get a key', (text) => {
  const folder = scratchFolder();
  writeFileSync(join(folder, 'admin.key'), text);
  expect(() => readAdminKey(folder)).toThrow(/admin\.key is empty.*delete it/);
});
