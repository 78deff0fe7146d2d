import { z } from 'zod';
import { fingerprint } from '../base/ids.js';
import { fitting } from '../state/fitting.js';
import { List } from '../state/list.js';
import { Text } from '../state/text.js';
import type { AnnotatedText, AnnotationKind } from './annotated.js';
import { isAtVersion, keepVersion } from './versions.js';

/** Who approved a text and when, and whether that still covers it. */
export interface Approval {
  /** The reviewer's name. */
  readonly by: string;
  /** When it was approved, in milliseconds since 1970 by the server's clock. */
  readonly time: number;
  /** Whether the text now differs from the one that was approved. An edit that is undone leaves it false. */
  readonly changed: boolean;
}

export interface ApprovalRecord {
  readonly by: string;
  readonly time: number;
  /** The number of the version that was read, if that is known. */
  readonly version: number | undefined;
  readonly digest?: string | undefined;
}

/**
 * It names the version that its reviewer read. The item's author is the reviewer. Where members can write the versions,
 * one could put another text in that version's place. So it may hold a digest of the text, which then decides.
 */
const storedSchema = z.object({ version: z.int().positive(), time: z.number(), digest: z.string().optional() });
type Stored = z.infer<typeof storedSchema>;

const digestOf = (text: string): string => fingerprint(text, 64);
const presentDigest = ({ source, names }: AnnotatedText): string => digestOf(new Text(source, names.text).get());

export const approvalKind: AnnotationKind<Stored> = {
  schema: storedSchema,
  // A digest would let anyone test a guess at what was erased.
  redact: (stored, { text }) =>
    !stored.digest || stored.digest === digestOf(text) ? stored : { ...stored, digest: '' },
};

const listOf = ({ records, names }: AnnotatedText): List<Stored> => new List(records, names.approvals);

/** Who approved which version and when, oldest first. */
export function approvalsOf(text: AnnotatedText): readonly ApprovalRecord[] {
  return listOf(text)
    .entries()
    .flatMap(({ value, author }, index) => {
      const stored = fitting(storedSchema, value, `${text.names.approvals}[${index}]`, () => author, text.problems);
      return stored ? { ...stored, by: author } : [];
    });
}

/** How an approval stands against the text as it is now. */
export function approvalOf(text: AnnotatedText, { by, time, version, digest }: ApprovalRecord): Approval {
  const stands =
    digest === undefined ? version !== undefined && isAtVersion(text, version) : digest === presentDigest(text);
  return Object.freeze({ by, time, changed: !stands });
}

/** Deletes all approvals but the `keep` newest. */
export function deleteApprovals(text: AnnotatedText, keep: number): void {
  const count = listOf(text).page(0, 0).length - keep;
  if (count > 0) listOf(text).removeFirst(count);
}

/** Records that the writer approved a version. */
export function recordApproval(text: AnnotatedText, version: number, time: number): void {
  listOf(text).push({ version, time });
}

/** Records that the writer approves the text as it is now, and gives the number of that version. */
export function keepApproval(text: AnnotatedText, time: number, { digest = false } = {}): number {
  const version = keepVersion(text, time, { onlyIfNew: true });
  listOf(text).push({ version, time, ...(digest && { digest: presentDigest(text) }) });
  return version;
}
