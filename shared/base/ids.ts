import { toHexString } from 'lib0/buffer';
import { digest } from 'lib0/hash/sha256';

// Ids that come from content, so that every member makes the same one. They are stored, so these must never change.

/** The first `length` hex digits of a text's SHA-256. */
export function fingerprint(text: string, length: number): string {
  return toHexString(digest(new TextEncoder().encode(text))).slice(0, length);
}

/** A text's runs of Latin letters and digits, in lower case and without accents, joined by dashes. */
export function slugOf(text: string): string | undefined {
  return text
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .toLowerCase()
    .match(/[a-z0-9]+/g)
    ?.join('-');
}
