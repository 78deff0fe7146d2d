import {
  citation,
  compose,
  type Draft,
  type Passage,
  paragraphOf,
  type Revision,
  type Skills,
  splice,
  standsOnce,
  type Work,
  withoutCitations,
} from './skills.js';
import { excerpt, sentences, words } from './words.js';

/** What a chapter must score, against the best two. The best may outscore other good ones many times over. */
const SHARE_OF_BEST = 0.2;
const SHARE_OF_SECOND = 0.5;
const LONG_PARAGRAPH_WORDS = 120;
const POINTER = /^((for|to) [^,]*,? )?(see|refer to|check out|explore)\b/i;

/** Without a model, the article is a digest: whole passages of the sources, each with its citation. */
export const ruleBasedSkills: Skills = {
  label: 'rule-based',
  takesWishes: false,

  async plan({ sources, topic, signal }, sections) {
    const matches = await sources.onTopic(topic, signal);
    const [first = 0, second = first] = matches.map(({ score }) => score);
    const bar = Math.max(first * SHARE_OF_BEST, second * SHARE_OF_SECOND);
    // A file is about the topic throughout if that is its title, or if its opening is the best match.
    const lead = matches.find(({ headings }) => headings[0]?.toLowerCase() === topic.toLowerCase());
    const file = (lead ?? matches.slice(0, 1).find(({ source, path }) => source === path))?.path;
    const whole = file === undefined ? [] : sources.chapters(file);
    const candidates = [
      ...(lead ? whole : matches.filter(({ path }) => path === file)),
      ...matches.filter(({ score }) => score >= bar),
      ...whole,
    ];
    const starts = candidates.map(({ passages }) => passages[0]?.markdown);
    const best = candidates.filter((_, i) => starts[i] && starts.indexOf(starts[i]) === i).slice(0, sections);
    const paths = best.map(({ path }) => path);
    const share = (path: string): number => paths.filter((other) => other === path).length;
    best.sort(
      (a, b) => share(b.path) - share(a.path) || paths.indexOf(a.path) - paths.indexOf(b.path) || a.line - b.line,
    );
    return best.map(({ source, path, headings }) => {
      const [top = '', title = ''] = [headings[0], headings.at(-1)];
      // Away from its own file, a short heading such as "Usage" says too little.
      const isVague = path !== best[0]?.path && words(title).length <= 3 && !title.includes(top);
      return { title: excerpt(isVague ? `${top}: ${title}` : title, 100), description: '', plan: [source] };
    });
  },

  write: async (_work, { quotes }) => compose(quotes),

  async review(_work, { text }) {
    const paragraphs = text
      .replace(/^(`{3,})[\s\S]*?^\1$/gm, '```')
      .split('\n\n')
      .filter((each) => /^[\p{L}[]/u.test(each));
    const faults = paragraphs.flatMap((quote) => {
      const own = sentences(quote).map((sentence) => sentence.trim());
      const pointers = own.filter((sentence) => POINTER.test(sentence) && !/https?:|:$/.test(sentence));
      if (pointers.length > 0)
        return pointers.map((quote) => ({
          quote,
          comment: 'Remove this. It points to something that is not in the article.',
        }));
      const isLong = own.length > 1 && words(quote).length > LONG_PARAGRAPH_WORDS && !quote.endsWith(':');
      return isLong ? { quote, comment: 'Too long. Please shorten it.' } : [];
    });
    return faults.filter(
      ({ quote }) => standsOnce(text, quote) && !(POINTER.test(quote) && quote === withoutCitations(text)),
    );
  },

  async revise(work, draft, comment, passage) {
    const request = comment.trim().replace(COURTESY, '');
    for (const [pattern, act] of REQUESTS) {
      const match = pattern.exec(request);
      if (match) return act({ work, draft, passage, named: match[1] ?? '' });
    }
    return { text: draft.text, reply: `I follow rules and cannot act on this comment. ${HOW_TO_ASK}` };
  },
};

type Request = { work: Work; draft: Draft; passage: Passage | undefined; named: string };

const HOW_TO_ASK =
  'Select a passage and ask me to remove, shorten or cite it, or to replace it with "your words". Or ask me to explain a subject.';
const COURTESY = /^((can|could|would|will) you |please |this is )+|,? please(?=[.?!]*$)/gi;

/** A pattern covers the comment's whole first sentence, so "Don't remove this" and "Remove the comma" remove nothing. */
const REQUESTS: [RegExp, (request: Request) => Revision | Promise<Revision>][] = [
  [
    /^(?:(?:replace|change)(?: this| it)? (?:with|to)|(?:this |it )?should (?:be|say|read)):? ["“](.+)["”][.?!]?$/is,
    replace,
  ],
  [
    /^(?:remove|delete|drop|cut)(?: (?:this|it|that)(?: (?:word|sentence|paragraph|passage|part|line))?)?(?:[.?!:;]|$)/i,
    replace,
  ],
  [/^(?:(?:shorten|trim|condense)(?: this| it)?|too (?:long|wordy)|make (?:this|it) shorter)(?:[.?!:;,]|$)/i, shorten],
  [/^(?:cite(?: this| it)?|add a (?:citation|source)|citation needed|(?:which |what )?source)[.?!]?$/i, cite],
  [/^(?:explain|expand on|(?:say |add )?more (?:about|on)|what (?:is|are|about))\b(.*)/is, explain],
];

function replace({ draft: { text }, passage, named }: Request): Revision {
  if (!passage) return { text, reply: 'Select the words that you mean, and comment on those.' };
  return { text: splice(text, passage, named), reply: named ? 'Replaced it with your wording.' : 'Removed it.' };
}

/** Cuts sentences from the end of the selection, or of the longest paragraph. */
function shorten({ draft: { text }, passage }: Request): Revision {
  const longest =
    text
      .split('\n\n')
      .filter((each) => /^\p{L}/u.test(each))
      .sort((a, b) => b.length - a.length)[0] ?? '';
  const from = text.indexOf(longest);
  const target = passage ?? { from, to: from + longest.length, text: longest };
  const all = sentences(target.text);
  if (all.length < 2 || target.text.includes('\n')) {
    return {
      text,
      reply:
        'I can only cut whole sentences. Select two or more in one paragraph, or ask me to replace it with "your words".',
    };
  }
  const kept = all
    .slice(0, Math.max(1, Math.floor(all.length * 0.6)))
    .join('')
    .trimEnd();
  const rest = { from: target.from + kept.length, to: target.to };
  return {
    text: splice(text, rest, ''),
    reply: `Cut it from ${words(target.text).length} to ${words(kept).length} words.`,
  };
}

async function cite({ work, draft: { text }, passage }: Request): Promise<Revision> {
  if (!passage) return { text, reply: 'Select the words that need a source, and comment on those.' };
  const says = (markdown: string): boolean => words(markdown).join(' ').includes(words(passage.text).join(' '));
  const match = (await work.sources.find(passage.text, work.signal)).find(({ passages }) =>
    passages.some(({ markdown }) => says(markdown)),
  );
  if (!match) return { text, reply: 'I found no source that has these words.' };
  const { to } = paragraphOf(text, passage);
  const cited = `\n\n${citation(match.source)}`;
  return {
    text: text.startsWith(cited, to) ? text : splice(text, { from: to, to }, cited),
    reply: `It is from ${match.source}.`,
  };
}

async function explain({ work, draft: { text, title }, passage, named }: Request): Promise<Revision> {
  const subject =
    named.replace(/\b(this|it|that|more|further|means?|better|a (bit|little)|in detail)\b|[.?!]/gi, '').trim() ||
    (passage?.text ?? title);
  const added = (await work.sources.lookUp(subject, work.signal)).filter(({ content }) => !text.includes(content));
  if (!added[0]) return { text, reply: `The sources have nothing more on "${excerpt(subject, 60)}".` };
  return {
    text: `${text.trimEnd()}\n\n${compose(added)}`.trimStart(),
    reply: `Added a passage from ${added[0].source}.`,
    added,
  };
}
