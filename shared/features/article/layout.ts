import { generateKeyBetween } from 'fractional-indexing';
import { z } from 'zod';
import { CoslateError } from '../../base/errors.js';
import { compareText, type Frozen, formatPath } from '../../base/json.js';
import { type Member, nameSchema } from '../../base/names.js';
import { rootName } from '../../base/roots.js';
import { check, type Schema } from '../../base/schema.js';
import { entriesOf } from '../../state/entries.js';
import { fitting, fittingEntry } from '../../state/fitting.js';
import { Handles } from '../../state/handles.js';
import { type Problem, type Root, type Source, type Unsubscribe, unsubscribeAll } from '../../state/source.js';
import { mapRoot } from '../../yjs/roots.js';
import { layoutSchema } from './markdown.js';

/** What the article is a view of, and who is looking. */
export interface ArticleSources {
  readonly shared: Source;
  readonly ledger: Source;
  member(): Member;
}

/**
 * A section's content is stored under its key: the id at first, then `<id>~1`, `<id>~2` and so on each time it is
 * removed. So a section that is added again starts empty, whatever late writes to the old one arrive.
 */
export interface SectionKey {
  readonly id: string;
  readonly key: string;
}

export const sectionAt = (key: string): SectionKey => ({ id: key.split('~')[0] ?? '', key });

function isPosition(position: string): boolean {
  try {
    return /^[0-9A-Za-z]+$/.test(position) && generateKeyBetween(position, null) > position;
  } catch {
    return false;
  }
}

/** Each field is a map from section key to value, so that a rename and a move at the same time both hold. */
const FIELD_SCHEMAS = {
  titles: z.string().regex(/^[^\r\n]*$/, 'a title is one line'),
  levels: z.int().min(1).max(6),
  positions: z.string().refine(isPosition, 'not a fractional index'),
  descriptions: z.string(),
  plans: z.array(z.string()).readonly(),
  layouts: layoutSchema,
  /** By section id: how often it has been removed. */
  removals: z.int().nonnegative(),
};

export type Field = keyof typeof FIELD_SCHEMAS;
type FieldValue<F extends Field> = z.infer<(typeof FIELD_SCHEMAS)[F]>;
// This only tells the compiler that each field's schema gives that field's type.
const SCHEMAS = FIELD_SCHEMAS as { [F in Field]: Schema<FieldValue<F>> };

export { PREAMBLE } from '../texts/roots.js';
export const TOPIC = 'article/topic';
/** Set when the preamble came from a file, which then has its own title or none. It is `retitled` once the topic changes. */
export const IMPORTED = 'article/imported';
/** A section exists while it has a title, so the outline changes only when this root does. */
export const TITLES_ROOT = rootName('map', 'article/titles');
/** The map of the field `removals`. */
export const REMOVALS = 'article/removals';

export const contentName = (
  key: string,
  part: 'draft' | 'snippets' | 'comments' | 'resolved' | 'suggestions',
): string => `article/${key}/${part}`;

// The keys of the table are what makes a field.
const FIELDS = Object.keys(FIELD_SCHEMAS) as Field[];
export const FIELD_MAPS = FIELDS.map((field) => `article/${field}`);

/**
 * Reads and writes the article's roots. Any Yjs client may write `shared`, so a read skips what does not fit and
 * notes it in `problems`.
 */
export class Layout {
  readonly shared: Handles;
  readonly ledger: Handles;

  constructor(
    readonly sources: ArticleSources,
    readonly problems?: Problem[],
  ) {
    this.shared = new Handles(sources.shared);
    this.ledger = new Handles(sources.ledger);
  }

  entry<T>(map: string, key: string, schema: Schema<T>): Frozen<T> | undefined {
    return fittingEntry(this.sources.shared, map, key, schema, this.problems);
  }

  get<F extends Field>(field: F, key: string): Frozen<FieldValue<F>> | undefined {
    return this.entry(`article/${field}`, key, SCHEMAS[field]);
  }

  /** Throws if `value` does not fit, so that a write of several fields can check them all first. */
  assertFits<F extends Field>(field: F, value: FieldValue<F>): void {
    const checked = check(SCHEMAS[field], value, field.slice(0, -1));
    if (!checked.ok)
      throw new CoslateError('invalid_input', `Cannot set a section's ${checked.path}: ${checked.reason}.`);
  }

  set<F extends Field>(field: F, key: string, value: FieldValue<F>): void {
    this.assertFits(field, value);
    this.shared.map<FieldValue<F>>(`article/${field}`).set(key, value);
  }

  keyOf(id: string): SectionKey {
    const removals = this.get('removals', id) ?? 0;
    return { id, key: removals === 0 ? id : `${id}~${removals}` };
  }

  exists({ id, key }: SectionKey): boolean {
    return this.keyOf(id).key === key && this.get('titles', key) !== undefined;
  }

  /** The sections in order. Equal positions, which concurrent writes can make, are ordered by id. */
  outline(): (SectionKey & { readonly position: string | undefined })[] {
    const { shared } = this.sources;
    return entriesOf(shared.doc.getMap(TITLES_ROOT))
      .flatMap(({ key, client }) => {
        const { id } = sectionAt(key);
        const path = formatPath('article/titles', [key.slice(0, 128)]);
        const named = fitting(nameSchema, id, path, () => shared.authorOf(client), this.problems) !== undefined;
        return named && key.length < 160 && this.exists({ id, key })
          ? { id, key, position: this.get('positions', key) }
          : [];
      })
      .sort((a, b) => compareText(a.position ?? '~', b.position ?? '~') || compareText(a.id, b.id));
  }

  /** Calls `listener` once after each change to the outline's fields, to the ledger, or to one of `more` roots. */
  watch(listener: () => void, more: readonly Root[] = []): Unsubscribe {
    const { shared, ledger } = this.sources;
    const fields = FIELD_MAPS.map((name) => (doc: Source['doc']) => mapRoot(doc, name));
    return unsubscribeAll([
      ...[...fields, ...more].map((root) => shared.watch(root, listener)),
      ledger.watch(undefined, listener),
    ]);
  }

  /** Gives a removed section the fields that it has in another layout, which makes it exist again. */
  copyFields(from: Layout, { id, key }: SectionKey): void {
    for (const field of FIELDS) {
      const value = from.get(field, field === 'removals' ? id : key);
      if (field === 'removals') this.set(field, id, Number(value ?? 0));
      else if (value !== undefined) this.shared.map<typeof value>(`article/${field}`).set(key, value);
    }
  }

  remove({ id, key }: SectionKey): void {
    this.sources.shared.host.transact(() => {
      this.set('removals', id, (this.get('removals', id) ?? 0) + 1);
      for (const field of FIELDS) if (field !== 'removals') this.shared.map(`article/${field}`).delete(key);
      const draft = this.shared.text(contentName(key, 'draft'));
      draft.splice(0, draft.get().length);
      this.shared.map(contentName(key, 'snippets')).clear();
      this.shared.list(contentName(key, 'comments')).clear();
      this.shared.map(contentName(key, 'resolved')).clear();
      this.shared.map(contentName(key, 'suggestions')).clear();
    });
  }
}
