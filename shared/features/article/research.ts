import { z } from 'zod';
import { fingerprint } from '../../base/ids.js';
import { compareText, freeze } from '../../base/json.js';
import { encode } from '../../base/schema.js';
import type { ObjectOf } from '../../protocol/operation.js';
import { contentName, type Layout } from './layout.js';

export const snippetFields = {
  /** It comes from the source and the content, so a repeat has the same one. */
  id: z.string(),
  /** Where it was found, such as an address or a file name. */
  source: z.string(),
  /** What was found. */
  content: z.string(),
  /** When it was added, in milliseconds since 1970 by the clock of the member who added it. */
  time: z.number(),
  /** The member who added it. */
  author: z.string(),
};

/** A piece of research for a section. */
export interface Snippet extends ObjectOf<typeof snippetFields> {}

const newSchema = z.object({ source: z.string(), content: z.string().min(1) });
/** `rank` is how many snippets its writer saw, which keeps those added in one millisecond in order. */
const storedSchema = newSchema.extend({ time: z.number(), rank: z.number() });

export function readSnippets(layout: Layout, key: string): readonly Snippet[] {
  const name = contentName(key, 'snippets');
  const map = layout.shared.map(name);
  const stored = map.keys().flatMap((id) => {
    const snippet = /^[\w-]{1,64}$/.test(id) ? layout.entry(name, id, storedSchema) : undefined;
    return snippet ? { ...snippet, id, author: map.entry(id).author() ?? '' } : [];
  });
  stored.sort((a, b) => a.rank - b.rank || a.time - b.time || compareText(a.id, b.id));
  return freeze(stored.map(({ id, source, content, time, author }) => ({ id, source, content, time, author })));
}

/** The id comes from the source and content, so the same snippet is stored once, whoever adds it and when. */
export function addSnippet(layout: Layout, key: string, snippet: { source: string; content: string }): string {
  const { limits, runtime } = layout.sources.shared.host;
  const { source, content } = snippet;
  const id = fingerprint(encode({ source, content }, 'snippet', newSchema, limits), 24);
  const name = contentName(key, 'snippets');
  const map = layout.shared.map(name);
  if (!layout.entry(name, id, storedSchema))
    map.set(id, { source, content, time: runtime.now(), rank: map.keys().length });
  return id;
}
