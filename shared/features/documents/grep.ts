// This file loads neither zod nor Yjs.
import { INPUT_LIMITS } from '../../base/limits.js';
import { CALL_OPTIONS, onlyOptions } from '../../base/options.js';
import type { Call, CallOptions } from '../../protocol/operations/table.js';
import type { GrepMatch } from './grep-operation.js';

/** Where and how `documents.grep` looks. */
export interface GrepOptions extends CallOptions {
  /** Only the paths that match, such as `notes/*.md`. */
  readonly glob?: string | undefined;
  /** Takes the pattern for a regular expression in RE2's syntax, which has no lookaround or backreferences. */
  readonly regex?: boolean | undefined;
  /** Lets upper and lower case match each other. */
  readonly ignoreCase?: boolean | undefined;
  /** How many lines to give above and below each match, up to 10. */
  readonly context?: number | undefined;
  /** The most lines to give. By default, all. */
  readonly limit?: number | undefined;
}

/** Asks for one page after another. */
export async function grep(
  call: Call,
  partition: string,
  pattern: string,
  options?: GrepOptions,
): Promise<readonly GrepMatch[]> {
  const known = onlyOptions('grep', options, ['glob', 'regex', 'ignoreCase', 'context', 'limit', ...CALL_OPTIONS]);
  const { glob, regex, ignoreCase, context, limit = Infinity, ...terms } = known;
  const sought = { partition, pattern, glob, regex, ignoreCase, context };
  const all: GrepMatch[] = [];
  for (let after: string | undefined; ; ) {
    const page = { after, limit: Math.min(limit - all.length, INPUT_LIMITS.pageLength) };
    const { matches, next } = await call('document.grep', { ...sought, ...page }, terms);
    all.push(...matches);
    if (next === null || all.length >= limit) return Object.freeze(all);
    after = next;
  }
}
