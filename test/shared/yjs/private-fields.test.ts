import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';

const ROOT = join(import.meta.dirname, '../../..');

const read = (path: string) => readFileSync(join(ROOT, path), 'utf8');

function filesIn(folder: string, ending: RegExp): string[] {
  const names = readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' });
  return names.filter((name) => ending.test(name)).map((name) => `${folder}/${name.replaceAll('\\', '/')}`);
}

/** Every member with a leading underscore that the installed Yjs and y-protocols have. */
const UNDERSCORED = new Set(
  [
    ...filesIn('node_modules/yjs/src', /\.js$/),
    'node_modules/y-protocols/awareness.js',
    'node_modules/lib0/observable.js',
  ].flatMap((file) => read(file).match(/(?<=\.)_[a-z]\w*/g) ?? []),
);

/** A document's `store` is told from a server's by its owner's name, by being taken out of a Y.Doc, or by its members. */
const STORE =
  /[dD]oc\??\.store\b|\bstore\??\.(clients|pendingStructs|pendingDs)\b|\{[^{}]*\bstore\b[^{}]*\}(: Y\.Doc| = [\w.#]*[dD]oc\b)|Y\.\w+\([^()]*\bstore\b/g;

function privateFieldsIn(source: string): string[] {
  const names = source.match(/(?<=\.|['"]|[{,] )_[a-z]\w*/g) ?? [];
  return [...names.filter((name) => UNDERSCORED.has(name)), ...(source.match(STORE) ?? [])];
}

test.each([
  'text._start',
  'type?._map.get(key)',
  "type['_item']",
  'const { _map: slots } = type',
  'clearInterval(this._checkInterval)',
  'this.doc.store',
  'store.pendingDs',
  'const { store, clientID } = transaction.doc',
  'function count({ store }: Y.Doc)',
  'Y.getState(target.store, client)',
])('%s counts as private', (source) => {
  expect(privateFieldsIn(source)).not.toEqual([]);
});

test("only shared/yjs touches Yjs's private fields", () => {
  const sources = ['shared', 'server', 'client'].flatMap((folder) => filesIn(folder, /\.tsx?$/));
  const uses = sources.flatMap((file) => privateFieldsIn(read(file)).map((field) => `${file}: ${field}`));

  expect(uses).toContain('shared/yjs/types.ts: _start');
  expect(uses.filter((use) => !use.startsWith('shared/yjs/'))).toEqual([]);
});
