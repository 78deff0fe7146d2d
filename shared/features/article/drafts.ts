import type { AnnotatedText } from '../../annotations/annotated.js';
import { SHARED } from '../../base/names.js';
import { addressOf, rootName } from '../../base/roots.js';
import { ValueMap } from '../../state/map.js';
import type { DeletedText, Source } from '../../state/source.js';
import { namesOf as handleNames } from '../../yjs/roots.js';
import { contentName, type Layout, REMOVALS, type SectionKey, sectionAt } from './layout.js';

// Where the annotations of a section's draft are stored.

const namesOf = (key: string): AnnotatedText['names'] => ({
  text: contentName(key, 'draft'),
  comments: contentName(key, 'comments'),
  resolved: contentName(key, 'resolved'),
  suggestions: contentName(key, 'suggestions'),
  versions: `versions/${key}`,
  approvals: `approvals/${key}`,
});

export function annotatedDraft({ sources, problems }: Layout, key: string): AnnotatedText {
  return { source: sources.shared, records: sources.ledger, names: namesOf(key), label: 'the draft', problems };
}

/** The sections that have ever had a version, the removed ones too. */
export function keysWithVersions({ ledger }: Layout): SectionKey[] {
  const prefix = namesOf('').versions;
  const lists = handleNames(ledger.doc, 'list').filter((name) => name.startsWith(prefix));
  return lists.map((name) => sectionAt(name.slice(prefix.length)));
}

/** The section's draft that has this name in `shared`, if there is one. */
export function draftNamed(layout: Layout, name: string): AnnotatedText | undefined {
  const [, key = ''] = name.split('/');
  const section = sectionAt(key);
  const isDraft = section.id && name === contentName(key, 'draft') && layout.exists(section);
  return isDraft ? annotatedDraft(layout, key) : undefined;
}

/**
 * Tells the roots of removed sections. A write that had not seen the removal lands there, where no view shows it and
 * nobody can delete it.
 */
export function leftBehindIn(source: Source): (root: string) => boolean {
  return (root) => {
    const [, id, count = '0'] =
      /^article\/([\w.-]{1,128})(?:~(\d+))?\/(?:draft|snippets|comments|resolved|suggestions)$/.exec(
        addressOf(root).name,
      ) ?? [];
    if (source.name !== SHARED || id === undefined) return false;
    const removals = new ValueMap(source, REMOVALS).get(id);
    return typeof removals === 'number' && Number.isInteger(removals) && Number(count) < removals;
  };
}

/** Says so if a text is the draft of a section that was removed. */
export function removedDraft(source: Source, name: string): DeletedText | undefined {
  if (!name.startsWith('article/') || !leftBehindIn(source)(rootName('text', name))) return undefined;
  const { id } = sectionAt(name.split('/')[1] ?? '');
  const remedy = 'Restore the section to get those words back, or write them elsewhere.';
  return { what: `The section "${id}" was removed`, remedy, emptied: true };
}
