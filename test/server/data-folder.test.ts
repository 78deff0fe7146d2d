import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { readAdminKey } from '../../server/admin-key.js';
import { findAddress, recordAddress } from '../../server/cli/address.js';
import { onSqlite } from '../support/postgres.js';
import { scratchFolder, startWorld } from '../support/world.js';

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

test.each(['utf8', 'utf16le'] as const)(
  'the key and the address survive being saved as marked %s with CRLF',
  (encoding) => {
    const folder = scratchFolder();
    const save = (name: string, text: string) =>
      writeFileSync(join(folder, name), `\ufeff${text.replaceAll('\n', '\r\n')}`, encoding);
    recordAddress(folder, 'http://127.0.0.1:4455');
    save('server.json', readFileSync(join(folder, 'server.json'), 'utf8'));
    save('admin.key', 'secret\n');
    expect([findAddress(folder), readAdminKey(folder)]).toEqual(['http://127.0.0.1:4455', 'secret']);
  },
);

test.each(['', '\r\n'])('an admin key file that holds only %j says how to get a key', (text) => {
  const folder = scratchFolder();
  writeFileSync(join(folder, 'admin.key'), text);
  expect(() => readAdminKey(folder)).toThrow(/admin\.key is empty.*delete it/);
});
