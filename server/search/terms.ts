import { stemmer } from 'stemmer';

/** Scripts that put no spaces between words, and Korean, which joins particles to them. */
const UNSPACED =
  '\\p{scx=Han}\\p{scx=Hiragana}\\p{scx=Katakana}\\p{sc=Hangul}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}';
const LETTER = '[\\p{L}\\p{N}\\p{M}]';
/** A run of an unspaced script, a word (with the signs of "C++" and "F#"), or an emoji. */
const TOKEN = new RegExp(
  `((?:(?=${LETTER})[${UNSPACED}])+)|(?:(?![${UNSPACED}])[\\p{L}\\p{N}]\\p{M}*)+(?:(?<=\\b[a-z])(?:\\+\\+|#))?|\\p{Extended_Pictographic}`,
  'gu',
);
/** Marks are dropped only where people leave them out: in Japanese or Hindi they make another word. */
const OPTIONAL_MARKS = /(?<=[\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}\p{sc=Arabic}\p{sc=Hebrew}])\p{M}+|\u00ad|\p{VS}/gu;
const HAN = /\p{sc=Han}/u;
/** Letters that Unicode does not decompose. */
const PLAIN: Record<string, string> = {
  ß: 'ss',
  æ: 'ae',
  œ: 'oe',
  ø: 'o',
  ł: 'l',
  đ: 'd',
  ð: 'd',
  þ: 'th',
  ı: 'i',
  ς: 'σ',
};
const UNDECOMPOSED = new RegExp(`[${Object.keys(PLAIN).join('')}]`, 'g');
const MAX_TERM_LENGTH = 64;
const MAX_QUERY_TERMS = 128;
/** The rest of a longer query is ignored. */
export const QUERY_LENGTH = 2000;

const STOP_WORDS = new Set(
  `a about an and any are as at be been but by can could d did do does for from had has have he her him his how i if in
  into is it its ll m me my of on or our re s she should so t than that the their them then there these they this those
  to ve was we were what when where which who whom why will with would you your`.split(/\s+/),
);

const ARTICLES = new Set(['a', 'an', 'the']);
/** A word, a symbol, or punctuation that is part of a number or a name. */
const MEANINGFUL = /[\p{L}\p{N}\p{M}]+|[\p{S}%#]|[-.,:/](?=\d)/gu;
/** As in "plan A" or "Blood group: A", where it is no article. */
const LETTER_A = /(?<=[\p{Ll}:] )A\b/gu;
/** Shorter stems, such as those of "part" and "party", are too often unrelated. */
const MIN_RELATED_LENGTH = 6;

function wordsOf(text: string): string[] {
  const folded = text
    .normalize('NFKD')
    .toLowerCase()
    .replace(OPTIONAL_MARKS, '')
    .replace(UNDECOMPOSED, (letter) => PLAIN[letter] ?? letter)
    .normalize('NFC');
  const words: string[] = [];
  for (const [token, run] of folded.matchAll(TOKEN)) {
    if (run === undefined) {
      words.push(token.length > MAX_TERM_LENGTH ? token.slice(0, MAX_TERM_LENGTH).toWellFormed() : token);
      continue;
    }
    // Overlapping pairs need no dictionary, so they are the same on every node. One Han character can be a word too.
    const characters = [...run];
    for (const [index, character] of characters.entries()) {
      if (characters.length === 1 || HAN.test(character)) words.push(character);
      if (index > 0) words.push(characters[index - 1] + character);
    }
  }
  return words;
}

const stem = (word: string): string => (/^[a-z]+$/.test(word) ? stemmer(word) : word);

/** The terms of a text, in order and with repeats. None holds a space, and the only ASCII signs are `+` and `#`. */
export const termsOf = (text: string): string[] => wordsOf(text).map(stem);

/** The terms to search for. A query has no syntax. English stop words count only when there is nothing else. */
export function queryTermsOf(query: string): string[] {
  const words = wordsOf(query);
  const telling = words.filter((word) => !STOP_WORDS.has(word));
  return [...new Set((telling.length > 0 ? telling : words).map(stem))].slice(0, MAX_QUERY_TERMS);
}

/** The share of their terms that two texts have in common, from 0 to 1: Dice's coefficient. */
export function overlap(a: ReadonlySet<string>, b: ReadonlySet<string>): number {
  let common = 0;
  for (const term of a) if (b.has(term)) common++;
  return common && (2 * common) / (a.size + b.size);
}

/** The stemmer parts "allergy" (`allergi`) from "allergic" (`allerg`). This gives the other stem of each such term. */
export const relatedTermsOf = (terms: readonly string[]): string[] =>
  terms
    .filter((term) => /^[a-z]+$/.test(term) && term.replace(/i$/, '').length >= MIN_RELATED_LENGTH)
    .map((term) => (term.endsWith('i') ? term.slice(0, -1) : `${term}i`));

/**
 * The same for texts that differ only in case, punctuation and English articles. Unlike terms, it keeps accents and
 * symbols, since either can make another fact.
 */
export function wordingOf(text: string): string {
  const all = text.normalize('NFC').toLowerCase().match(MEANINGFUL) ?? [];
  const words = all.filter((word) => !ARTICLES.has(word));
  return words.length > 0 ? [...words, ...(text.match(LETTER_A) ?? [])].join(' ') : text;
}
