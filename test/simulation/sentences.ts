/** One sentence of a draft. It starts with `word`, which nothing else holds, so it can be followed through every copy. */
export interface Sentence {
  readonly word: string;
  readonly author: string;
  /** If a rewrite wrote it: what that read, and what it proposed. */
  rewrite?: { readonly read: string; readonly proposed: string };
  /** The commit that first stored it. */
  revision?: number;
}

/** The sentences' words in a text, in bytes or in JSON, with repeats. Yjs stores strings as plain UTF-8. */
export function wordsIn(content: unknown): string[] {
  const asText = (_key: string, value: unknown) =>
    value instanceof Uint8Array ? Buffer.from(value.buffer, value.byteOffset, value.length).toString('latin1') : value;
  return JSON.stringify(content, asText)?.match(/Ws\d+sW/g) ?? [];
}

/** A draft is paragraphs of one sentence, under two headings. */
export const blocksOf = (draft: string): string[] => draft.split('\n\n');
export const isSentence = (block: string): boolean => /^Ws\d+sW \w+ with tide\d+ over bank\d+\.$/.test(block);

/** Merging writes know nothing of paragraphs, so typing beside a passage that another has moved can run two together. */
export const isTidy = (draft: string): boolean =>
  blocksOf(draft).every((block) => isSentence(block) || /^(Start\.|### (High|Low)|)$/.test(block));

/** The heading that each sentence of a draft stands under. */
export function headingsOf(draft: string): Map<string, string | undefined> {
  const headings = new Map<string, string | undefined>();
  let heading: string | undefined;
  for (const line of draft.split('\n')) {
    if (line.startsWith('### ')) heading = line;
    else for (const word of wordsIn(line)) headings.set(word, heading);
  }
  return headings;
}

export class Sentences {
  readonly byWord = new Map<string, Sentence>();

  make(author: string): Sentence {
    const sentence = { word: `Ws${this.byWord.size}sW`, author };
    this.byWord.set(sentence.word, sentence);
    return sentence;
  }
}

/** Sentences differ in several words, so that one with a changed verb is plainly the same sentence. */
export const lineOf = ({ word }: Sentence): string =>
  `${word} rises with tide${word.slice(2, -2)} over bank${word.slice(2, -2)}.`;
