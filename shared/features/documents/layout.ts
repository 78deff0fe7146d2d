import { z } from 'zod';
import type { AnnotatedText } from '../../annotations/annotated.js';
import { SHARED } from '../../base/names.js';
import type { Source } from '../../state/source.js';
import { PREFIX } from './ids.js';

export * from './ids.js';

export const deletionSchema = z.object({ time: z.number(), revision: z.number() });
export type Deletion = z.infer<typeof deletionSchema>;

/** A document was renamed or deleted in this revision. */
export const departuresSchema = z.array(z.object({ id: z.string(), revision: z.number() }));

export const fileSchema = z.object({ hash: z.string(), bytes: z.int().nonnegative(), type: z.string() });
export type StoredFile = z.infer<typeof fileSchema>;

export const annotationNames = (id: string): AnnotatedText['names'] => ({
  text: id,
  comments: `${PREFIX}comments/${id}`,
  resolved: `${PREFIX}resolved/${id}`,
  suggestions: `${PREFIX}suggestions/${id}`,
  versions: `${PREFIX}versions/${id}`,
  approvals: `${PREFIX}approvals/${id}`,
});

/** A partition, and a way to the ledger. */
export interface DocumentSources {
  readonly source: Source;
  ledger(): Source;
}

/**
 * A document's text with its annotations. Every member reads the ledger, so only `shared` keeps its versions and
 * approvals there. Any other partition keeps its own.
 */
export function annotatedDocument({ source, ledger }: DocumentSources, id: string): AnnotatedText {
  return {
    source,
    get records() {
      return source.name === SHARED ? ledger() : source;
    },
    names: annotationNames(id),
    label: 'the document',
  };
}
