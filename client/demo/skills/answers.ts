import type { z } from 'zod';

const MAX_CANDIDATES = 50;

/**
 * The first JSON value in a model's answer that fits the schema. Reasoning tags, fences, prose around the value,
 * trailing commas and raw line breaks inside strings are all forgiven.
 */
export function readJson<T>(answer: string, schema: z.ZodType<T>): T | undefined {
  const text = answer.replace(/^[\s\S]*<\/think>/, '');
  let consumed = 0;
  for (const { index } of [...text.matchAll(/[[{]/g)].slice(0, MAX_CANDIDATES)) {
    // A list inside a value that did not fit, such as an empty one, must not pass for the answer.
    if (index < consumed) continue;
    const candidate = balanced(text, index);
    if (!candidate) continue;
    try {
      const result = schema.safeParse(JSON.parse(candidate.json));
      if (result.success) return result.data;
      consumed = candidate.end;
    } catch {
      // Brackets in prose are not JSON; a later candidate may be.
    }
  }
  return undefined;
}

function balanced(text: string, start: number): { json: string; end: number } | undefined {
  let json = '';
  let depth = 0;
  for (const { 0: token, index } of text.slice(start).matchAll(/"(?:[^"\\]|\\.)*"|,\s*(?=[\]}])|[^"]/gs)) {
    if (token.startsWith('"')) json += token.replace(/\r?\n/g, '\\n').replaceAll('\t', '\\t');
    else if (!/^,\s*$/.test(token) || !/[\]}]/.test(text.charAt(start + index + token.length))) json += token;
    if (token === '{' || token === '[') depth++;
    if ((token === '}' || token === ']') && --depth === 0) return { json, end: start + index + 1 };
  }
  return undefined;
}

/** Drops what models put before a section's text: their reasoning, and the heading that the outline already has. */
export async function* withoutPreamble(tokens: AsyncIterable<string>): AsyncIterable<string> {
  let held: string | undefined = '';
  for await (const token of tokens) {
    if (held === undefined) {
      yield token;
      continue;
    }
    held += token;
    const body: string = held.replace(/^\s*(<think>[\s\S]*?<\/think>\s*)?(#{1,6} .*\n\s*)?/, '');
    if ('<think>'.startsWith(body) || /^(<think>|#[^\n]*$)/.test(body)) continue;
    held = undefined;
    yield body;
  }
}
