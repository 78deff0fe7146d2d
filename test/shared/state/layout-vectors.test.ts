// test/client/python/test_live_vectors.py holds the Python replica to the same file.
//
// In a vector, `writers` has by client id what each wrote straight into the roots, unseen by the others. Client 9 then
// makes the calls of `do` through handles. `stored` is what the roots must then hold, and `reads` what handles must
// give. The member of client 2 is m2.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import * as Y from 'yjs';
import { DEFAULT_LIMITS } from '../../../shared/base/limits.js';
import { Partition } from '../../../shared/features/partition.js';
import type { Host } from '../../../shared/state/source.js';

type Roots = Record<string, unknown>;
type Call = [root: string, action: string, ...input: never[]];
type Vector = { name: string; writers: Record<string, Roots>; do?: Call[]; stored?: Roots; reads: Roots };

const VECTORS: Vector[] = JSON.parse(readFileSync(new URL('layout-vectors.json', import.meta.url), 'utf8'));

const split = (root: string) => [root.slice(0, root.indexOf(':')), root.slice(root.indexOf(':') + 1)] as const;

function rootIn(doc: Y.Doc, root: string) {
  return root.startsWith('text:')
    ? doc.getText(root)
    : root.startsWith('list:')
      ? doc.getArray(root)
      : doc.getMap(root);
}

function updateOf(client: number, roots: Roots) {
  const doc = Object.assign(new Y.Doc(), { clientID: client });
  for (const [name, content] of Object.entries(roots)) {
    const root = rootIn(doc, name);
    if (root instanceof Y.Text) root.applyDelta([content].flat().map((insert) => ({ insert })));
    else if (root instanceof Y.Array) root.push([content].flat());
    else for (const [slot, stored] of Object.entries(Object(content))) root.set(slot, stored);
  }
  return Y.encodeStateAsUpdate(doc);
}

function perform(shared: Partition, [root, action, ...input]: Call) {
  const [kind, name] = split(root);
  const handle = Reflect.get(shared, kind).call(shared, name);
  if (action !== 'splice') return handle[kind === 'list' && action === 'append' ? 'push' : action](...input);
  const [before = '', removed = '', inserted]: string[] = input;
  return handle.splice(before.length, removed.length, inserted);
}

function read(shared: Partition, root: string) {
  const [kind, name] = split(root);
  if (kind === 'counter' || kind === 'text') return shared[kind](name).get();
  if (kind === 'list') return [...shared.list(name).entries()].map(({ value, author }) => [value, author]);
  if (kind === 'map') return [...shared.map(name).keys()].map((key) => [key, shared.map(name).get(key)]);
  if (kind === 'events') return [...shared.events(name).entries()].map(Object.values);
  if (kind === 'documents')
    return shared.documents.list({ glob: name }).map(({ path, bytes }) => [path, shared.document(path).name, bytes]);
  const value = shared.value(name);
  const conflicts = value.conflicts().map((lost) => [lost.author, lost.value ?? null]);
  return { value: value.get() ?? null, author: value.author() ?? null, conflicts };
}

test.each(VECTORS)('$name', ({ writers, do: calls = [], stored = {}, reads }) => {
  const doc = Object.assign(new Y.Doc(), { clientID: 9 });
  for (const [client, roots] of Object.entries(writers)) Y.applyUpdate(doc, updateOf(Number(client), roots));
  const shared = new Partition({
    name: 'shared',
    doc,
    host: { limits: DEFAULT_LIMITS, transact: (action) => action() } as Host,
    authorOf: (client) => `m${client}`,
    write: (_write, change) => doc.transact(change),
    watch: () => () => {},
  });

  for (const call of calls) perform(shared, call);

  for (const [root, content] of Object.entries(stored)) expect(rootIn(doc, root).toJSON(), root).toEqual(content);
  for (const [root, reading] of Object.entries(reads)) expect(read(shared, root), root).toEqual(reading);
});
