/** Gives the number of tokens in a text. */
export type CountTokens = (text: string) => number;

/** Byte-pair encoding takes more than linear time in the length of a word, so very long ones are counted in pieces. */
const LONG_RUN = /(\S{512}|\s{512})/u;

let loading: Promise<CountTokens> | undefined;

/** OpenAI's `o200k_base`. Its table is megabytes, so it is a chunk of its own that loads on first use. */
export function defaultTokenizer(): Promise<CountTokens> {
  loading ??= import('gpt-tokenizer/encoding/o200k_base').then(
    ({ countTokens }): CountTokens => {
      // Text such as `<|endoftext|>` counts as the ordinary text that it is.
      const options = { disallowedSpecial: new Set<string>() };
      return (text) => text.split(LONG_RUN).reduce((sum, piece) => sum + countTokens(piece, options), 0);
    },
    (error) => {
      // A browser that was offline can try again.
      loading = undefined;
      throw error;
    },
  );
  return loading;
}
