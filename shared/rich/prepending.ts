import * as Y from 'yjs';
import { CoslateError } from '../base/errors.js';
import type { Work } from '../base/slices.js';
import type { Type } from '../yjs/types.js';
import { planBlocks } from './restructure.js';
import type { Vocabulary } from './vocabulary.js';
import { asType, insertion, type Step } from './writing.js';

/** The top-level blocks of some Markdown. */
function blocksOf(markdown: string): string[] {
  const blocks: string[] = [];
  let isInCode = false;
  for (const part of markdown.split(/(?<=\n\n)(?=\S)/)) {
    blocks.push(isInCode ? blocks.pop() + part : part);
    if ((part.match(/^ *(?:```|~~~)/gm)?.length ?? 0) % 2 === 1) isInCode = !isInCode;
  }
  return blocks;
}

function asTyped(root: Type, line: string): Step {
  const paragraph = new Y.XmlElement('paragraph');
  paragraph.insert(0, [new Y.XmlText(line)]);
  return insertion(root, undefined, asType(paragraph));
}

/** Plans new blocks before the first. It refuses nothing: each line of a block that the editor lacks becomes a paragraph. */
export function* planPrepend(root: Type, text: string, vocabulary: Vocabulary): Work<Step[]> {
  function* attempt(markdown: string): Work<Step[] | undefined> {
    try {
      return yield* planBlocks(root, undefined, markdown, vocabulary);
    } catch (error) {
      if (error instanceof CoslateError) return undefined;
      throw error;
    }
  }
  const whole = yield* attempt(text);
  const steps: Step[][] = [];
  for (const block of whole ? [] : blocksOf(text).reverse()) {
    const lines = block.split('\n').filter((line) => line.trim());
    steps.push((yield* attempt(block)) ?? lines.reverse().map((line) => asTyped(root, line)));
  }
  return whole ?? steps.flat();
}
