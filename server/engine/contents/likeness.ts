import unhomoglyph from 'unhomoglyph';

/** Accents, spaces, punctuation and characters that do not show. */
const OVERLOOKED = /[\u0300-\u036f\u2800\p{Z}\p{P}\p{Default_Ignorable_Code_Point}]/gu;

/**
 * The same text for names that a reader could take for one another, such as `Ann`, `a n n` and `Аnn` with a Cyrillic A.
 * It builds on Unicode's table of confusable characters, which tells cases apart, so that table is applied in both.
 */
export function likenessOf(name: string): string {
  const lowered = unhomoglyph(name.normalize('NFKD')).toLowerCase();
  return unhomoglyph(lowered).normalize('NFKD').replace(OVERLOOKED, '').replaceAll('i', 'l');
}
