import unhomoglyph from 'unhomoglyph';

/** The marks that belong to no one script. Those that do, such as the vowel signs of Devanagari, tell names apart. */
const ACCENTS = /[\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe20-\ufe2f]/gu;
/** Spaces, punctuation, and characters that do not show, or not in every font. */
const OVERLOOKED = /[\u2800\ufffc\p{Z}\p{P}\p{Cc}\p{Cf}\p{Co}\p{Default_Ignorable_Code_Point}]/gu;

/**
 * The same text for names that a reader could take for one another, such as `Ann`, `a n n` and `Аnn` with a Cyrillic A.
 * It builds on Unicode's table of confusable characters, which tells cases apart, so that table is applied in both.
 */
export function likenessOf(name: string): string {
  const lowered = unhomoglyph(name.normalize('NFKD')).toLowerCase();
  return unhomoglyph(lowered).normalize('NFKD').replace(ACCENTS, '').replace(OVERLOOKED, '').replaceAll('i', 'l');
}
