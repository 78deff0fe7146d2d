import { canonicalJson, compareText, type Json } from '../../base/json.js';

/** Text under a label. The label holds only our own words and names that are safe by their form. */
export interface Quotation {
  readonly label: string;
  readonly text: string;
}

export function quoted(what: string, authors: Iterable<string | undefined>, text: string): Quotation {
  const names = [...new Set(authors)].filter((name) => name !== undefined).sort(compareText);
  return { label: names.length > 0 ? `${what}, by ${names.join(', ')}` : what, text };
}

/** Everything that some model, template or terminal takes for the end of a line. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it looks for
export const LINE_END = /\r\n|[\n\v\f\r\x1c-\x1e\x85\u2028\u2029]/;
/** A self-hosted model may read `<|im_end|>` in a message as the end of that message. */
const SPECIAL_TOKEN = /<(?=[|｜][^\s|｜]{1,64}[|｜]>|(?:start|end)_of_turn>)/g;

/** Every line gets the mark, so there is no closing delimiter for the text to imitate. */
export function markLines(text: string): string {
  return text
    .toWellFormed()
    .replace(SPECIAL_TOKEN, '<\\')
    .split(LINE_END)
    .map((line) => (line ? `> ${line}` : '>'))
    .join('\n');
}

export const printQuotation = ({ label, text }: Quotation): string => `[${label}]\n${markLines(text)}`;

export const asText = (content: Json): string => (typeof content === 'string' ? content : canonicalJson(content));

export const CUT_MARK = '[…cut short]';

export function shorten(text: string, length: number): string {
  if (text.length <= length + CUT_MARK.length) return text;
  return `${text.slice(0, length).replace(/[\ud800-\udbff]$/, '')}${CUT_MARK}`;
}
