import { z } from 'zod';
import { fingerprint } from '../../state/ids.js';
import { compareText, freeze } from '../../state/json.js';
import { encode } from '../../state/schema.js';
import { contentName, type Layout } from './layout.js';

export interface Snippet {
  readonly id: string;
  readonly source: string;
  readonly content: string;
  /** By the clock of the member who added it. */
  readonly time: number;
  readonly author: string;
}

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
