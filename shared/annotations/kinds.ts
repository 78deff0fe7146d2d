import type { Json } from '../base/json.js';
import { check } from '../base/schema.js';
import type { AnnotationKind, AnnotationKindName } from './annotated.js';
import { approvalKind } from './approvals.js';
import { commentKind, resolutionKind } from './comments.js';
import { suggestionKind } from './stored-suggestions.js';
import { versionKind } from './versions.js';

/** A kind as history uses it, on whatever a root holds. What does not fit the kind's schema is left as it is. */
export type StoredKind = Required<Omit<AnnotationKind<Json>, 'schema'>>;

function onJson<T extends Json | object>({ schema, reanchor, redact }: AnnotationKind<T>): StoredKind {
  // The schemas only check, so a value that passes is a T with any fields that a later release added. A T is JSON.
  const fits = (value: Json): value is Json & T => check(schema, value, '').ok;
  return {
    reanchor: (value, from, to) => (reanchor && fits(value) ? (reanchor(value, from, to) as Json) : value),
    redact: (value, present) => (redact && fits(value) ? (redact(value, present) as Json) : value),
  };
}

/** Every kind of annotation. Whatever copies or erases a text's past goes through this list. */
export const ANNOTATION_KINDS: Readonly<Record<AnnotationKindName, StoredKind>> = {
  comments: onJson(commentKind),
  resolved: onJson(resolutionKind),
  suggestions: onJson(suggestionKind),
  versions: onJson(versionKind),
  approvals: onJson(approvalKind),
};

export const isAnnotationKind = (name: string): name is AnnotationKindName => Object.hasOwn(ANNOTATION_KINDS, name);
