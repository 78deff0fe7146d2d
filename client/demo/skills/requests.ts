import { excerpt, keywords, sentences, words } from '../sources/words.js';
import {
  citation,
  compose,
  type Draft,
  type Passage,
  paragraphOf,
  type Revision,
  splice,
  standsOnce,
  type Work,
} from './skills.js';

/** `old` is the words that a comment quotes from the draft, `named` its new words or its subject. */
type Request = { work: Work; draft: Draft; passage: Passage | undefined; old?: string; named?: string; unit?: string };

const HOW_TO_ASK =
  'Select a passage and ask me to remove, shorten or cite it, or to replace it with "your words". Or ask me to explain a subject.';
const COURTESY =
  /^((can|could|would|will) (you|we) |please,? |let['’]s |just )+|,? (please|thanks|thank you)(?=[.?!\s]*$)/gi;
const REASON =
  /[.?!:;,] (?:it|this|that)(?:(?: is|['’]s) (?:wrong|redundant|unnecessary|irrelevant|outdated|off.topic|not needed)| repeats an earlier sentence| points to something that is not in the article)[.!]?$/i;
const THIS = '(?: (?:this|it|that)(?: (?<unit>word|sentence|paragraph)| passage| part| bit| text)?)?';
const quoted = (name: string): string =>
  `["“„«'‘](?<${name}>(?:(?!["”'’]\\W+(?:or|and|not|but|if|unless|instead|rather)\\b).)+?)["”“»'’]`;

/** A pattern must cover the whole comment, so "Don't remove this" and "Remove this, but keep the list" change nothing. */
const REQUESTS: [string, (request: Request) => Revision | Promise<Revision>][] = [
  [`(?:replace|change)(?: ${quoted('old')}|${THIS}) (?:with|to|by):? ${quoted('named')}`, replace],
  [`(?:this |it )?should (?:be|say|read):? ${quoted('named')}`, replace],
  [
    `(?:remove|delete|cut|get rid of|take out)(?: ${quoted('old')}|${THIS})|drop this|(?:take|leave) (?:this|it) out`,
    replace,
  ],
  [`(?:shorten|trim|condense)${THIS}|shorter|(?:this is |it['’]s )?too (?:long|wordy)`, shorten],
  [`make${THIS} (?:a bit |a little )?(?:shorter|more concise)`, shorten],
  [`cite${THIS}|add a (?:citation|source)|citation needed|(?:which |what |what(?: is|['’]s) the )?source`, cite],
  ['where (?:is this|does this come) from', cite],
  ["explain(?: this| it)?|what(?: is|['’]s) this|what does (?:this|it) mean", explain],
  ['(?:explain(?: what)?|expand on|(?:say |add )?more (?:about|on)|what (?:is|are)) (?<named>[^.?!,;]+)', explain],
];

/** Does what a comment asks, if rules understand all of it. */
export async function follow(work: Work, draft: Draft, comment: string, passage?: Passage): Promise<Revision> {
  const request = comment.trim().replace(COURTESY, '').replace(REASON, '');
  for (const [pattern, act] of REQUESTS) {
    const match = new RegExp(`^(?:${pattern})[.?!]*$`, 'is').exec(request);
    if (match) return act({ work, draft, passage, ...match.groups });
  }
  return { text: draft.text, reply: `I follow rules and cannot act on this comment. ${HOW_TO_ASK}` };
}

function replace({ draft: { text }, passage, old, named = '', unit }: Request): Revision {
  const target = old ? locate(old, passage ?? { from: 0, to: text.length, text }) : passage;
  if (!target) return { text, reply: 'Select the words that you mean, and comment on those.' };
  if (unit && !isWhole(unit.toLowerCase(), text, target))
    return { text, reply: `The selection is not one whole ${unit}. Select just what you mean, and comment on that.` };
  if (named && named === target.text) return { text, reply: 'It says that already.' };
  return { text: splice(text, target, named), reply: named ? 'Replaced it with your wording.' : 'Removed it.' };
}

/** The place of some words, if they stand once in a passage, and not as part of a longer word. */
function locate(quote: string, within: Passage): Passage | undefined {
  const at = within.text.indexOf(quote);
  const around = within.text.slice(Math.max(0, at - 1), at + quote.length + 1);
  if (!standsOnce(within.text, quote) || `${words(around)}` !== `${words(quote)}`) return undefined;
  return { from: within.from + at, to: within.from + at + quote.length, text: quote };
}

function isWhole(unit: string, text: string, passage: Passage): boolean {
  const paragraph = paragraphOf(text, passage).text;
  const units = unit === 'word' ? paragraph.split(/\s/) : unit === 'sentence' ? sentences(paragraph) : [paragraph];
  return units.some((each) => `${words(each)}` === `${words(passage.text)}`);
}

/** Cuts sentences from the end of the selection, or of the longest paragraph. */
function shorten({ draft: { text }, passage, unit }: Request): Revision {
  const [longest = ''] = text
    .split('\n\n')
    .filter((each) => /^\p{L}/u.test(each))
    .sort((a, b) => b.length - a.length);
  const from = text.indexOf(longest);
  const target = passage ?? { from, to: from + longest.length, text: longest };
  const all = sentences(target.text);
  const endsSentence = /[.!?。！？।]["”’»)*]?\s*$/.test(target.text);
  if (all.length < 2 || !endsSentence || target.text.trim().includes('\n') || /word|sentence/i.test(unit ?? '')) {
    const reply =
      'I can only cut whole sentences. Select two or more in one paragraph, or ask me to replace it with "your words".';
    return { text, reply };
  }
  const kept = all
    .slice(0, Math.floor(all.length * 0.6))
    .join('')
    .trimEnd();
  return {
    text: splice(text, { from: target.from + kept.length, to: target.to }, ''),
    reply: `Cut it from ${words(target.text).length} to ${words(kept).length} words.`,
  };
}

async function cite({ work, draft: { text }, passage }: Request): Promise<Revision> {
  if (!passage) return { text, reply: 'Select the words that need a source, and comment on those.' };
  const says = ({ markdown }: { markdown: string }): boolean =>
    `,${words(markdown)},`.includes(`,${words(passage.text)},`);
  const found = (await work.sources.find(passage.text, work.signal)).filter(({ passages }) => passages.some(says));
  // A few words may stand in many sources, so one that is cited already comes first.
  const cited = found.find(({ source }) => text.includes(citation(source), passage.to));
  if (cited) return { text, reply: `It is from ${cited.source}, as cited below.` };
  if (!found[0]) return { text, reply: 'I found no source that has these words.' };
  const { to } = paragraphOf(text, passage);
  return {
    text: splice(text, { from: to, to }, `\n\n${citation(found[0].source)}`),
    reply: `It is from ${found[0].source}.`,
  };
}

/** With one of these, a question is about the draft, as in "What is wrong here?", and names no subject to look up. */
const ABOUT_THE_DRAFT =
  /^the |\b(this|that|it|here|we|you|yourself|i|why|how|if|no|not|less|more|better|further|later|next|wrong|missing|point|going|happening)\b|n['’]t\b/i;

async function explain({ work, draft: { text }, passage, named }: Request): Promise<Revision> {
  const subject = named?.replace(/ (is|are|means?)$/i, '') ?? passage?.text ?? '';
  const size = keywords(subject).length;
  if (size === 0 || size > 3 || ABOUT_THE_DRAFT.test(subject))
    return { text, reply: 'I can only look up a term. Name or select one, in up to three words.' };
  // A passage explains a term if its headings name it, or if it defines it. Any other may only mention it.
  const term = keywords(subject).join(' ');
  const defines = new RegExp(`(called (an? |the )?|\\*\\*)${term}|(^|\\. )(an? |the )?${term}s? (is|are|means) `, 'im');
  const headed = await work.sources.lookUp(subject, work.signal, 1);
  const found = headed[0]
    ? headed
    : (await work.sources.lookUp(subject, work.signal)).filter(({ content }) => defines.test(content));
  const added = found.filter(({ content }) => !text.includes(content));
  if (!added[0]) return { text, reply: `The sources have nothing more on "${excerpt(subject, 60)}".` };
  return {
    text: `${text.trimEnd()}\n\n${compose(added)}`.trimStart(),
    reply: `Added a passage from ${added[0].source}.`,
    added,
  };
}
