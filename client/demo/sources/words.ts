const STOP_WORDS = new Set(
  `a about after all also an and any are as at be because been before being both but by can could did do does each for
  from had has have he her here his how i if in into is it its just may me more most must my no not of on one only or
  other our out own same she should so some such than that the their them then there these they this those through to
  too up us use used uses using very via was we were what when where whether which while who why will with without
  would you your work works keep keeps make makes making during
  man als am auch auf aus bei das dem den der des die ein eine einem einen einer es für im ist mit nach nicht sich sie sind
  und von warum werden wie wird zu zum zur
  au aux avec ce comment dans de du elle en est et il la le les ne par pas pour que qui se sont sur un une
  al como cómo con del el las lo los para por qué su una y che di è per da em os um uma
  в для и из как к на не о от по с что это
  的 了 和 是 在 与 如何 の は が を に で と も です ます する`.split(/\s+/),
);
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}]/u;
const segmenter = new Intl.Segmenter('en', { granularity: 'word' });

/** Lower-case words, also in scripts that put no spaces between them. Link targets are not words. */
export function words(text: string): string[] {
  const unlinked = text.replace(/\]\([^)\s]*\)|https?:\/\/\S+/g, ' ');
  const folded = unlinked.normalize('NFKC').toLowerCase();
  const runs = folded.match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  return runs.flatMap((run) => (UNSPACED.test(run) ? [...segmenter.segment(run)].map((part) => part.segment) : run));
}

/** The words that say what a text is about, each once. */
export function keywords(text: string): string[] {
  return [...new Set(words(text))].filter((word) => !STOP_WORDS.has(word) && !/^[a-z]$/.test(word));
}

export const count = (number: number, noun: string): string => `${number} ${noun}${number === 1 ? '' : 's'}`;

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
