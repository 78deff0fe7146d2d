import { randomId } from '../base/runtime.js';
import { offThread, type Work } from '../base/slices.js';
import type { TextFormat } from '../merge/format.js';
import { proposalOf } from '../merge/proposal.js';
import type { Result } from '../protocol/operations/table.js';
import { joinedBySyntax } from '../rich/edits.js';
import { eraseKeys } from '../state/map.js';
import { assertTakes } from '../state/rich-writes.js';
import { cleanText } from '../yjs/characters.js';
import { type AnnotatedText, anchorsOf } from './annotated.js';
import { sharedWords } from './redaction.js';
import { exactSuggestion, keepConflicts, openIn, rangeOf, store } from './stored-suggestions.js';

interface Suggested {
  readonly base: string;
  readonly proposed: string;
  readonly format: TextFormat;
  readonly note?: string | undefined;
}

/** Stores a member's rewrite as suggestions. One that the member has made already gives way to the new one. */
export function* suggestRewrite(text: AnnotatedText, author: string, input: Suggested): Work<Result<'text.suggest'>> {
  const { source, names } = text;
  const { runtime } = source.host;
  const { base, format, note } = input;
  const proposed = cleanText(input.proposed, names.text);
  const anchors = anchorsOf(text);
  const size = base.length + anchors.text.length + proposed.length;
  const proposal = yield* offThread(size, proposalOf, base, anchors.text, proposed, format);
  const { rich } = anchors;
  const changes = rich ? joinedBySyntax(rich.text, proposal.changes) : proposal.changes;
  if (rich) yield* assertTakes(source.doc, names.text, rich, changes);

  const earlier = new Map<string, string>();
  for (const one of openIn(text)) {
    if (one.author !== author || !one.stored.exact) continue;
    const { from, to } = rangeOf(one.stored, anchors);
    earlier.set(`${from} ${to} ${one.stored.proposed}`, one.id);
    yield;
  }
  const about = { note, group: randomId(runtime, 6), time: runtime.now() };
  const written = [note, ...changes.map(({ insert }) => insert)].join(' ');
  const known = new Set(yield* offThread(size, sharedWords, written, `${base} ${anchors.text}`));
  const ids: string[] = [];
  for (const [nth, { index, remove, insert }] of changes.entries()) {
    const range = { from: index, to: index + remove };
    const twin = earlier.get(`${range.from} ${range.to} ${insert}`);
    if (twin) eraseKeys(source, names.suggestions, [twin]);
    // Suggestions of one time are listed by id, which is then the order of the text.
    const id = `${about.group}-${String(nth).padStart(3, '0')}`;
    store(text, id, exactSuggestion(anchors, range, insert, about, known));
    ids.push(id);
    yield;
  }
  ids.push(...keepConflicts(text, { base, proposed, note, group: about.group }, proposal));
  return { group: about.group, ids, conflicts: proposal.conflicts };
}
