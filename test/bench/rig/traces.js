// Editing traces, in the format of https://github.com/josephg/editing-traces: `txns[].patches` holds
// [position, deleted, inserted]. In a concurrent one, each transaction also has an `agent` and `parents`.
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { gunzipSync } from 'node:zlib';
import * as Y from 'yjs';
import { prose } from './prose.js';

export function readTrace(path) {
  let trace;
  try {
    const bytes = readFileSync(path);
    trace = JSON.parse(bytes[0] === 0x1f ? gunzipSync(bytes) : bytes);
  } catch (cause) {
    throw new Error(`Cannot read the trace ${path}: ${cause.message}. Give a JSON file, gzipped or not.`);
  }
  const refuse = (reason) => {
    throw new Error(`Cannot replay the trace ${path}: ${reason}.`);
  };
  const hasPatches = Array.isArray(trace?.txns) && trace.txns.every((txn) => Array.isArray(txn?.patches));
  if (!hasPatches || typeof trace.endContent !== 'string') refuse('it needs "txns[].patches" and "endContent"');
  if (trace.startContent) refuse('it must start from an empty text');
  const concurrent = trace.kind === 'concurrent';
  if (concurrent && trace.numAgents !== 2) refuse('a concurrent trace must have two agents');
  return { name: basename(path).replace(/\.json(\.gz)?$/, ''), concurrent, ...trace };
}

/** Someone who types a character at a time, corrects some, and now and then moves the cursor. */
function typist(seed) {
  const { below, text: filler } = prose(seed);
  const keys = filler(5000);
  let cursor = 0;
  return {
    text: '',
    edit(offset = 0) {
      if (below(25) === 0) cursor = below(this.text.length + 1);
      const [deleted, inserted] = cursor > 0 && below(4) === 0 ? [1, ''] : [0, keys[below(keys.length)]];
      cursor -= deleted;
      const patch = [offset + cursor, deleted, inserted];
      this.text = this.text.slice(0, cursor) + inserted + this.text.slice(cursor + deleted);
      cursor += inserted.length;
      return patch;
    },
  };
}

export function generateSequential(edits) {
  const author = typist(1);
  const txns = Array.from({ length: edits }, () => ({ patches: [author.edit()] }));
  return { name: 'generated', concurrent: false, txns, endContent: author.text };
}

/** Two typists on either side of a bar. Each catches up now and then, to a point a little behind the other. */
export function generateConcurrent(edits) {
  const { below } = prose(2);
  const authors = [typist(3), typist(4)];
  const txns = [{ agent: 0, parents: [], patches: [[0, 0, '|']], length: 0 }];
  const own = [[0], []];
  const seen = [undefined, 0];
  while (txns.length < edits) {
    const agent = below(2);
    const news = below(8) === 0 ? own[1 - agent].at(-1 - below(3)) : undefined;
    if (news !== undefined) seen[agent] = Math.max(seen[agent] ?? 0, news);
    const patch = authors[agent].edit(agent === 0 ? 0 : txns[seen[1]].length + 1);
    const parents = [own[agent].at(-1), seen[agent]].filter((index) => index !== undefined);
    own[agent].push(txns.length);
    txns.push({ agent, parents, patches: [patch], length: authors[agent].text.length });
  }
  return {
    name: 'generated, two authors',
    concurrent: true,
    txns,
    endContent: `${authors[0].text}|${authors[1].text}`,
  };
}

/** The document that a sequential trace makes, as one update. With `bytes`, it stops once the update is that large. */
export function documentOf(trace, bytes = Infinity) {
  const doc = new Y.Doc();
  const text = doc.getText('text:post');
  for (const [index, { patches }] of trace.txns.entries()) {
    for (const [position, deleted, inserted] of patches) {
      text.delete(position, deleted);
      text.insert(position, inserted);
    }
    if (bytes < Infinity && index % 100 === 0 && Y.encodeStateAsUpdate(doc).length >= bytes) break;
  }
  return { update: Y.encodeStateAsUpdate(doc), text: text.toString() };
}

export function textIn(updates) {
  const doc = new Y.Doc();
  for (const update of updates) Y.applyUpdate(doc, update);
  return doc.getText('text:post').toString();
}
