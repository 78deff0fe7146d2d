const STOP_WORDS = new Set(
  `a about after all also an and any are as at be because been before being both but by can could did do does each for
  from had has have he her here his how i if in into is it its just may me more most must my no not of on one only or
  other our out own same she should so some such than that the their them then there these they this those through to
  too up us use used uses using very via was we were what when where whether which while who why will with without
  would you your work works keep keeps make makes
  als am auch auf aus bei das dem den der des die ein eine einem einen einer es für im ist mit nach nicht sich sie sind
  und von warum werden wie wird zu zum zur
  au aux avec ce comment dans de du elle en est et il la le les ne par pas pour que qui se sont sur un une
  al como cómo con del el las lo los para por qué su una y che di è per da em os um uma
  в для и из как к на не о от по с что это
  的 了 和 是 在 与 如何 の は が を に で と も です ます する`.split(/\s+/),
);
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}]/u;
const segmenter = new Intl.Segmenter('en', { granularity: 'word' });
const STEM_LETTERS = 7;

/** Lower-case words, also in scripts that put no spaces between them. Link targets are not words. */
export function words(text: string): string[] {
  const unlinked = text.replace(/\]\([^)\s]*\)|https?:\/\/\S+/g, ' ');
  const folded = unlinked.normalize('NFKC').toLowerCase();
  const runs = folded.match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  return runs.flatMap((run) => (UNSPACED.test(run) ? [...segmenter.segment(run)].map((part) => part.segment) : run));
}

export function contentWords(text: string): string[] {
  return words(text).filter((word) => !STOP_WORDS.has(word) && !/^(\d+|[a-z])$/.test(word));
}

/** Drops common endings and then all but the first letters, which joins inflections in most alphabetic languages. */
export function stem(word: string): string {
  if (/^\p{sc=Cyrillic}{5,}$/u.test(word)) return word.replace(/(ами|ями|ов|ах|ом|ой|[аеиоуыюяйь]+)$/, '').slice(0, 6);
  return word
    .normalize('NFD')
    .replace(/(?<=[a-z])\p{M}+/gu, '')
    .normalize('NFC')
    .replace(/(?<=..)ies$/, 'y')
    .replace(/(?<=..[^s])s$/, '')
    .replace(/(?<=...)(ing|ed|en|ly)$|(?<=....)(ion|er)$|(?<=safe)ty$/, '')
    .replace(/(?<=...)e$/, '')
    .replace(/(?<=..)([a-z])\1$/, '$1')
    .slice(0, STEM_LETTERS);
}

/** What a text is searched and compared by. */
export function terms(text: string): string[] {
  return contentWords(text).map(stem);
}

/** A topic names a quality, while a text tends to name what gives it. */
const RELATED = new Map(
  Object.entries({
    safe: 'guarantee isolation permission protect secure loss',
    secure: 'authentication permission protect isolation',
    fast: 'performance speed overhead benchmark',
    performance: 'fast speed overhead benchmark',
    reliable: 'guarantee retry recover failure',
  }).map(([word, related]) => [stem(word), terms(related)]),
);

/** What a query is about: its terms without the qualities, which any text may claim, unless there is nothing else. */
export function subjectTerms(query: string): Set<string> {
  const own = terms(query);
  const subject = own.filter((term) => !RELATED.has(term));
  return new Set(subject.length > 0 ? subject : own);
}

/** A query's terms with their weights: its subject counts fully, qualities and what is related to them half. */
export function queryTerms(query: string): Map<string, number> {
  const own = terms(query);
  const related = own.flatMap((term) => RELATED.get(term) ?? []);
  const subject = subjectTerms(query);
  return new Map([...related, ...own].map((term) => [term, subject.has(term) ? 1 : 0.5]));
}

/** The share of the first set that is also in the second, from 0 to 1. */
export function coverage(part: ReadonlySet<string>, whole: ReadonlySet<string>): number {
  let found = 0;
  for (const term of part) if (whole.has(term)) found++;
  return part.size === 0 ? 0 : found / part.size;
}

/** Splits Markdown into sentences that join back into it. Never splits code, a link, emphasis or brackets. */
export function sentences(text: string): string[] {
  const mask = (span: string): string => 'X'.repeat(span.length);
  const masked = text
    .replace(/(`+).+?\1|\[[^\]\n]*\]\([^)\s]*\)/g, mask)
    .replace(/\([^()\n]*\)|(\*{1,2})\S[^*\n]*\1|\b(e\.g|i\.e|vs|cf|Dr|Mrs?|z\. ?B|bzw)\./g, mask);
  const parts: string[] = [];
  let start = 0;
  for (const match of masked.matchAll(/[.!?]["”’»]?\s+(?=[^\p{Ll}\s])|[。！？।][」”]?\s*/gu)) {
    const end = match.index + match[0].length;
    parts.push(text.slice(start, end));
    start = end;
  }
  if (start < text.length) parts.push(text.slice(start));
  return parts;
}

/** The start of a text on one line, cut between words where it has spaces. */
export function excerpt(text: string, maxCharacters: number): string {
  const characters = [...text.replace(/\s+/g, ' ').trim()];
  if (characters.length <= maxCharacters) return characters.join('');
  const start = characters.slice(0, maxCharacters).join('');
  return `${start.replace(/[,;:]? \S*$/, '')}…`;
}
