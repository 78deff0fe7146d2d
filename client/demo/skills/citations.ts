import type { Quote } from '../sources/sources.js';
import { keywords, sentences, words } from '../sources/words.js';
import type { Answer } from './endpoint.js';
import { citation, citedIn, compose, withoutCitations } from './skills.js';

const NUMBERS = /(?<=^|[\s.,;:!?)\]"”。]) ?\[(?:(?:passage|source) )?(\d+(?:, ?\d+)*)\](?![(:])/gi;
/** What a model writes where it cites by name, which it may have made up. */
const NAMED_SOURCE = / ?\((sources?: [^()]*|`?[\w./-]+\.(md|txt)(#[^\s)]*)?`?)\)|^[*_]*sources?:.*$/gim;

const LABEL = /^(#{1,6} .*|\*\*.*\*\*|(Passage|Paragraph|Section) \d+:)$/gm;

const isCode = (block: string): boolean => block.startsWith('```');

/** Paragraphs and whole blocks of code. */
const blocksOf = (text: string): string[] =>
  text.split(/(^```[\s\S]*?^```$)/m).flatMap((part, i) => (i % 2 ? part : part.split(/\n{2,}/)));

/**
 * Turns the numbers of passages into citations, and drops all that name no passage. A revision keeps the citations
 * that `before` had.
 */
export function cited(answer: string, quotes: readonly Quote[], before = ''): string {
  const unwrapped = answer
    .replace(/<\/?data>/g, '')
    .trim()
    .replace(/^```(?:markdown|md)\n([\s\S]*)\n```$/, '$1');
  const text = blocksOf(unwrapped)
    .flatMap((block) => {
      if (isCode(block)) return block;
      const sources = new Set(citedIn(block).filter((source) => before.includes(citation(source))));
      const prose = block
        .replace(NAMED_SOURCE, (named) => (before.includes(named) && citedIn(named).length === 0 ? named : ''))
        .split(/(`[^`\n]*`)/)
        .map((part, i) =>
          i % 2
            ? part
            : part
                .replace(NUMBERS, (whole, numbers: string) => {
                  if (before.includes(whole)) return whole;
                  for (const number of numbers.split(',')) sources.add(quotes[Number(number) - 1]?.source ?? '');
                  return '';
                })
                .replace(/ +(?=[.,](\s|$))/g, ''),
        );
      return [prose.join('').trim(), ...[...sources].filter(Boolean).map(citation)].filter(Boolean);
    })
    .join('\n\n');
  return words(withoutCitations(text)).length > 0 ? text : '';
}

/** The share of a text's words that are in `known`. */
function shareIn(known: string, text: string): number {
  const [own, others] = [keywords(text), new Set(words(known))];
  return own.filter((word) => others.has(word)).length / Math.max(1, own.length);
}

export const restsOn = (known: string, text: string, share = 0.7): boolean => shareIn(known, text) >= share;

/** Of some texts, the one that has most of this text's words, if it has enough of them. */
function nearest(texts: readonly string[], text: string): string | undefined {
  const likeness = (each: string): number => shareIn(each, text) + shareIn(text, each) / 2;
  return texts.filter((each) => restsOn(each, text, 0.5)).sort((a, b) => likeness(b) - likeness(a))[0];
}

/**
 * Makes a first draft of an answer, without headings, repeated sentences or an unfinished end. Its code is the passages'
 * own. If the model cited nothing, only what has the passages' words is kept, so no citation vouches for the rest.
 */
export function drafted({ text, isWhole }: Answer, quotes: readonly Quote[]): string {
  const contents = quotes.map(({ content }) => content);
  const code = contents.flatMap(blocksOf).filter(isCode);
  const said = new Set<string>();
  const isNew = (part: string): boolean => words(part).length < 4 || said.size < said.add(words(part).join(' ')).size;
  const whole = isWhole ? text : sentences(text).slice(0, -1).join('');
  const closed = (whole.match(/^```/gm)?.length ?? 0) % 2 ? whole.slice(0, whole.lastIndexOf('```')) : whole;
  const blocks = blocksOf(cited(closed, quotes)).flatMap((block) => {
    if (citedIn(block).length > 0) return block;
    const parts = isCode(block) ? [nearest(code, block) ?? ''] : sentences(block.replace(LABEL, ''));
    return parts.filter(isNew).join('').trim() || [];
  });
  const sourced = blocks.flatMap((content) => {
    const source = quotes[contents.indexOf(nearest(contents, content) ?? '')]?.source;
    return source && restsOn(contents.join(' '), content) ? { source, content } : [];
  });
  const draft = blocks.some((block) => citedIn(block).length > 0) ? blocks.join('\n\n') : compose(sourced);
  if (blocksOf(withoutCitations(draft)).every((block) => isCode(block) || !block.trim())) return '';
  // A citation goes after the code or the list that its paragraph leads into, and does not stand twice in a row.
  return draft
    .replace(/((?:\n\n\*Source: `.+`\*)+)(\n\n```[\s\S]*?\n```$)/gm, '$2$1')
    .replace(/(?<=:)((?:\n\n\*Source: `.+`\*)+)(\n\n(?:[-*]|\d+\.) .*(?:\n.+)*)/g, '$2$1')
    .replace(/(\n\n\*Source: `.+`\*)\1+/g, '$1');
}
