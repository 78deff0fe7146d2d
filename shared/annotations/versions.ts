import { z } from 'zod';
import { freeze } from '../base/json.js';
import { hasShape } from '../state/fitting.js';
import { List } from '../state/list.js';
import { Text } from '../state/text.js';
import { listRoot } from '../yjs/roots.js';
import type { AnnotatedText, AnnotationKind } from './annotated.js';
import { redact } from './redaction.js';

/** A text as it was submitted, or as it was approved if that differs. */
export interface Version {
  /** Counts from 1. It stays the same when other versions are deleted, and is never used again. */
  readonly number: number;
  /** The whole text as it was then. */
  readonly text: string;
  /** The member who submitted or approved it. */
  readonly author: string;
  /** When it was stored, in milliseconds since 1970 by the server's clock. */
  readonly time: number;
}

/** The first and last number of a run of deleted versions. */
const gapSchema = z.tuple([z.int(), z.int()]);
type Gap = z.infer<typeof gapSchema>;

const storedSchema = z.object({
  text: z.string(),
  time: z.number(),
  redacted: z.literal(true).optional(),
  /** An item with this is no version. It stands first, and names the numbers that the others pass over. */
  gaps: z.array(gapSchema).optional(),
});
type Stored = z.infer<typeof storedSchema>;
/** Outside the ledger, any Yjs client may write the list. */
const isStored = hasShape(storedSchema);

export const versionKind: AnnotationKind<Stored> = {
  schema: storedSchema,
  redact(version, present) {
    const text = redact(version.text, present.text);
    return text === version.text ? version : { ...version, text, redacted: true };
  },
};

const listOf = ({ records, names }: AnnotatedText): List<Stored> => new List(records, names.versions);

/** The stored versions with their numbers, and the number that the next will have. */
function numbered(text: AnnotatedText): { versions: (Version & Pick<Stored, 'redacted'>)[]; next: number } {
  const entries = listOf(text)
    .entries()
    .filter(({ value }) => isStored(value));
  const gaps = new Map(entries.flatMap(({ value }) => (value.gaps ?? []).map(([from, to]) => [from, to] as const)));
  const after = (number: number): number => (gaps.get(number + 1) ?? number) + 1;
  let next = after(0);
  const versions = entries.flatMap(({ value: { text, time, redacted, gaps }, author }) => {
    if (gaps) return [];
    const number = next;
    next = after(number);
    return { number, text, time, author, redacted };
  });
  return { versions, next };
}

/** Oldest first. */
export function versionsOf(text: AnnotatedText): readonly Version[] {
  return freeze(numbered(text).versions.map(({ redacted: _, ...version }) => version));
}

/** Whether the text is now what a version was. One that a purge has left gaps in was something else, however it reads. */
export function isAtVersion(text: AnnotatedText, number: number): boolean {
  const version = numbered(text).versions.find((one) => one.number === number);
  return version !== undefined && !version.redacted && version.text === new Text(text.source, text.names.text).get();
}

/** Stores the text as a version and gives its number. With `onlyIfNew`, the last one serves if it is the same. */
export function keepVersion(text: AnnotatedText, time: number, { onlyIfNew = false } = {}): number {
  const { next } = numbered(text);
  if (onlyIfNew && isAtVersion(text, next - 1)) return next - 1;
  listOf(text).push({ text: new Text(text.source, text.names.text).get(), time });
  return next;
}

/** Deletes all versions but the `keep` newest and the one numbered `spared`, and gives how many. */
export function deleteVersions(text: AnnotatedText, keep: number, spared: number | undefined): number {
  const { versions, next } = numbered(text);
  const stays = versions.map(({ number }, index) => number === spared || index >= versions.length - keep);
  const kept = versions.filter((_, index) => stays[index]).map(({ number }) => number);
  if (kept.length === versions.length) return 0;
  const gaps = [...kept, next]
    .map((number, index): Gap => [(kept[index - 1] ?? 0) + 1, number - 1])
    .filter(([from, to]) => from <= to);
  let index = 0;
  listOf(text).remove((item) => !isStored(item) || item.gaps !== undefined || !stays[index++]);
  const name = text.names.versions;
  const marker: Stored = { text: '', time: 0, gaps };
  text.records.write({ kind: 'list', name, action: 'push' }, ({ doc }) =>
    listRoot(doc, name).insert(0, [JSON.stringify(marker)]),
  );
  return versions.length - kept.length;
}
