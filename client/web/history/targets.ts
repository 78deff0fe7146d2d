import type { Difference, Replica } from '../../index.js';
import type { Destination } from '../ui/links.js';

/** What a change is about. It is named by what lasts, so it is still found after a rename. `label` stands in once it is gone. */
export interface Target {
  readonly kind: 'section' | 'document' | 'task' | 'other';
  /** A section's key, a document's id, a task's id, or any name. */
  readonly id: string;
  readonly label: string;
  readonly partition?: string;
  readonly place?: Destination | undefined;
}

export const keyOf = ({ kind, partition = '', id }: Target): string => `${kind} ${partition} ${id}`;

export const named = (label: string, view?: string): Target => ({
  kind: 'other',
  id: label,
  label,
  place: view === undefined ? undefined : { view },
});

const idOfSection = (key: string): string => key.split('~')[0] ?? '';

export const sectionTarget = (key: string, label = idOfSection(key)): Target => ({ kind: 'section', id: key, label });
export const taskTarget = (id: string, label = id): Target => ({ kind: 'task', id, label: label || id });

const SECTION_PART = /^article\/([^/]+)\/(draft|snippets|comments|resolved|suggestions)$/;
const SECTION_FIELD = /^article\/(titles|levels|positions|descriptions|plans|layouts|removals)$/;

type Address = Pick<Difference, 'partition' | 'name' | 'path' | 'document'> & {
  kind: string;
  key?: string | undefined;
};

/** If it is stored for a section of the article, which part of that it is. */
export const sectionPartOf = ({ partition, name }: Address): string | undefined =>
  partition === 'shared' ? (SECTION_PART.exec(name)?.[2] ?? SECTION_FIELD.exec(name)?.[1]) : undefined;

/** The section, document or plain state that a name in a partition belongs to. */
export function targetOf(address: Address): Target {
  const { kind, name, key, path = name, document = name } = address;
  const partition = address.partition === 'ledger' ? 'shared' : address.partition;
  const prefix = partition === 'shared' ? '' : `${partition}: `;
  if (sectionPartOf(address)) {
    const section = SECTION_PART.exec(name)?.[1] ?? key;
    return section === undefined ? named('the outline', 'article') : sectionTarget(section);
  }
  if (partition === 'shared' && name === 'article/preamble') return named('the preamble', 'article');
  if (partition === 'shared' && name === 'article/topic') return named('the topic', 'article');
  if (kind === 'text' || address.path !== undefined)
    return { kind: 'document', id: document, label: prefix + path, partition };
  return { ...named(prefix + name), partition, place: { view: 'state', partition, name, key: key ?? '' } };
}

/** What a target is called now, and where it is, unless it is gone. */
export function locate(me: Replica, target: Target): { label: string; place?: Destination | undefined } {
  const { kind, id, label, partition = 'shared' } = target;
  if (kind === 'task')
    return { label: me.tasks.has(id) ? me.tasks.get(id).title : label, place: { view: 'board', task: id } };
  if (kind === 'section') {
    const section = me.article.has(idOfSection(id)) ? me.article.section(idOfSection(id)) : undefined;
    // A section that was added again under the same id is another one.
    if (section?.draft.name !== `article/${id}/draft`) return { label };
    return { label: section.title, place: { view: 'article', section: section.id } };
  }
  if (kind === 'other') return target;
  try {
    const { path, exists } = me.partition(partition).documents.byId(id);
    const place = exists ? { view: 'documents', partition, path } : undefined;
    return { label: partition === 'shared' ? path : `${partition}: ${path}`, place };
  } catch {
    // It is gone for good, or so is the right to read it.
    return { label };
  }
}
