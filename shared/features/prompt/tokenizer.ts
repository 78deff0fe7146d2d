/** Gives the number of tokens in a text. */
export type CountTokens = (text: string) => number;

/** Byte-pair encoding takes more than linear time in the length of a word, so very long ones are counted in pieces. */
const LONG_RUN = /(\S{512}|\s{512})/u;
const HALF_RUN = /\S{256}|\s{256}/y;

/** A long run covers half its length from some multiple of 256, so ordinary text needs a look only at those places. */
export function piecesOf(text: string): string[] {
  for (let at = 0; at < text.length; at += 256) {
    HALF_RUN.lastIndex = at;
    if (HALF_RUN.test(text)) return text.split(LONG_RUN);
  }
  return [text];
}

/** OpenAI's `o200k_base`. Its table is megabytes, so it is a chunk of its own that loads on first use. */
export async function defaultTokenizer(): Promise<CountTokens> {
  const { countTokens } = await import('gpt-tokenizer/encoding/o200k_base');
  // Text such as `<|endoftext|>` counts as the ordinary text that it is.
  const options = { disallowedSpecial: new Set<string>() };
  return (text) => piecesOf(text).reduce((sum, piece) => sum + countTokens(piece, options), 0);
}
