import { toHexString } from 'lib0/buffer';
import { digest } from 'lib0/hash/sha256';

export function fingerprint(text: string, length: number): string {
  return toHexString(digest(new TextEncoder().encode(text))).slice(0, length);
}

const MAX_SLUG_LENGTH = 60;

/**
 * Depends on the title alone, so that members who add one title while offline get one section. A title that can be
 * read back from its slug ("Tidal power") is that slug. Any other gets a fingerprint too, so "C++" and "C#" differ.
 */
export function sectionId(title: string): string {
  const composed = title.normalize('NFC');
  const words = composed
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .toLowerCase()
    .match(/[a-z0-9]+/g) ?? ['section'];
  const slug = words.join('-').slice(0, MAX_SLUG_LENGTH).replace(/-$/, '');
  const readBack = slug.charAt(0).toUpperCase() + slug.slice(1).replaceAll('-', ' ');
  return readBack === composed ? slug : `${slug}_${fingerprint(composed, 8)}`;
}
