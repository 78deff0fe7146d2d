import { type Chapter, sizeOf } from '../sources/passages.js';
import { excerpt, keywords, sentences, words } from '../sources/words.js';
import { follow } from './requests.js';
import { citedIn, compose, type Draft, type Fault, type Skills, standsOnce, withoutCitations } from './skills.js';

/** What a chapter must score, against the best two. The best may outscore other good ones many times over. */
const SHARE_OF_BEST = 0.2;
const SHARE_OF_SECOND = 0.5;
/** A chapter must fit the topic better than this, so its headings name some of it. Outside the best file, most of it. */
const FIT = { inBestFile: 0.5, elsewhere: 0.7 };
const STUB_WORDS = 30;
const LONG_PARAGRAPH_WORDS = 120;
/** Fewer words may well be said twice, and need no source. */
const CLAIM_WORDS = 8;
const POINTER =
  /^((for|to) [^,]*,? )?(see|refer to|check out|explore)\b|^this (page|guide|document) (says|shows|explains|describes|covers)\b/i;

/** Without a model, the article is a digest: whole passages of the sources, each with its citation. */
export const ruleBasedSkills: Skills = {
  label: 'rule-based',
  takesWishes: false,

  async plan({ sources, topic, signal }, sections) {
    const matches = await sources.onTopic(topic, signal);
    const [first = 0, second = first] = matches.map(({ score }) => score);
    const good = matches.filter(({ score }) => score >= Math.max(first * SHARE_OF_BEST, second * SHARE_OF_SECOND));
    // A file is about the topic throughout if that is its title, or if its opening is the best match.
    const lead =
      matches.find(({ headings }) => headings[0]?.toLowerCase() === topic.toLowerCase()) ??
      good.find(({ isTitled }) => isTitled) ??
      good.slice(0, 1).find(({ source, path }) => source === path);
    const isStub = (chapter: Chapter): number =>
      Number(chapter.source !== chapter.path && sizeOf(chapter) < STUB_WORDS);
    const candidates = [
      ...(lead ? sources.chapters(lead.path).toSorted((a, b) => isStub(a) - isStub(b)) : []),
      ...good.filter(({ path, fit }, i) => i === 0 || fit > (path === good[0]?.path ? FIT.inBestFile : FIT.elsewhere)),
    ];
    const starts = candidates.map(({ passages }) => passages[0]?.markdown);
    const best = candidates.filter((_, i) => starts[i] && starts.indexOf(starts[i]) === i).slice(0, sections);
    const paths = best.map(({ path }) => path);
    best.sort((a, b) => paths.indexOf(a.path) - paths.indexOf(b.path) || a.line - b.line);
    return best.map(({ source, path, headings }) => {
      const [top = '', title = ''] = [headings[0], headings.at(-1)];
      // Away from its own file, a short heading such as "Usage" says too little.
      const isVague = path !== best[0]?.path && words(title).length <= 3 && !title.includes(top);
      return { title: excerpt(isVague ? `${top}: ${title}` : title, 100), description: '', plan: [source] };
    });
  },

  write: async (_work, { quotes }) => compose(quotes),

  async review({ me }, draft) {
    const { sections } = me.article;
    const earlier = sections.slice(
      0,
      Math.max(
        0,
        sections.findIndex(({ title }) => title === draft.title),
      ),
    );
    // An earlier section may still be streaming, so its research stands for its draft until that is submitted.
    const said = earlier
      .map((each) => (each.versions.length > 0 ? each.draft.get() : compose(each.snippets)))
      .join('\n');
    const prose = draft.text.replace(/^(`{3,})[\s\S]*?^\1$/gm, (code) => '`'.repeat(code.length));
    const faults = [...prose.matchAll(/(?<=^|\n\n)[\p{L}[].*(?:\n.+)*/gu)]
      .flatMap((paragraph) => faultsOf(paragraph[0], paragraph.index, draft, said))
      .filter(({ quote }) => standsOnce(draft.text, quote));
    // A section must keep some text.
    const cuts = faults.filter(({ comment }) => comment.startsWith('Remove this'));
    const rest = cuts.reduce((text, { quote }) => text.replace(quote, ''), draft.text);
    return withoutCitations(rest) === '' ? [] : faults;
  },

  revise: follow,
};

/** Each comment is one that a rule-based writer understands. `said` is the text of the sections before this one. */
function faultsOf(paragraph: string, start: number, { text, quotes }: Draft, said: string): Fault[] {
  const own = sentences(paragraph);
  const needless = own.flatMap((whole, i): Fault | [] => {
    const sentence = whole.trim();
    // A list or an example needs the sentence that leads in to it.
    if (sentence.endsWith(':')) return [];
    if (POINTER.test(sentence) && !/https?:/.test(sentence))
      return { quote: sentence, comment: 'Remove this. It points to something that is not in the article.' };
    const before = text.slice(0, start) + own.slice(0, i).join('');
    if (words(sentence).length < CLAIM_WORDS || !(said + before).includes(sentence)) return [];
    // A comment's quote must stand once, so that of a sentence which stands twice begins a little earlier.
    const quote = standsOnce(text, sentence) ? sentence : before.slice(-20).replace(/^\S*\s/, '') + sentence;
    return {
      quote,
      comment: `Remove ${quote === sentence ? 'this' : `"${sentence}"`}. It repeats an earlier sentence.`,
    };
  });
  if (needless.length > 0) return needless;
  const size = words(paragraph).length;
  if (own.length > 1 && size > LONG_PARAGRAPH_WORDS && !paragraph.endsWith(':'))
    return [{ quote: paragraph, comment: 'Too long.' }];

  // The next citation covers a paragraph only if the research from that source has most of its words.
  const [cited] = citedIn(text.slice(start));
  const research = words(compose(quotes.filter(({ source }) => source === cited)));
  const claimed = keywords(paragraph);
  const isBacked =
    research.length === 0 || claimed.filter((word) => research.includes(word)).length >= claimed.length / 2;
  return size < CLAIM_WORDS || (cited && isBacked) ? [] : [{ quote: paragraph, comment: 'Where is this from?' }];
}
