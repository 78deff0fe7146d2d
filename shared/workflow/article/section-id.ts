import { fingerprint, slugOf } from '../../state/ids.js';

const MAX_SLUG_LENGTH = 60;

/**
 * Depends on the title alone, so that members who add one title while offline get one section. A title that can be
 * read back from its slug ("Tidal power") is that slug. Any other gets a fingerprint too, so "C++" and "C#" differ.
 */
export function sectionId(title: string): string {
  const composed = title.normalize('NFC');
  const slug = (slugOf(composed) ?? 'section').slice(0, MAX_SLUG_LENGTH).replace(/-$/, '');
  const readBack = slug.charAt(0).toUpperCase() + slug.slice(1).replaceAll('-', ' ');
  return readBack === composed ? slug : `${slug}_${fingerprint(composed, 8)}`;
}
