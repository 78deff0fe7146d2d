import { useState } from 'preact/hooks';
import { diffText } from '../../index.js';
import { Button } from '../ui/form.js';
import { counted } from '../ui/format.js';

const CONTEXT_WORDS = 16;
const MIN_FOLDED_WORDS = 30;

/** A long stretch is folded, all but the words next to a change. */
function Unchanged({ text, first, last }: { text: string; first: boolean; last: boolean }) {
  const [shown, show] = useState(false);
  const words = text.split(/(?<=\s)(?=\S)/);
  const [from, to] = [first ? 0 : CONTEXT_WORDS, words.length - (last ? 0 : CONTEXT_WORDS)];
  if (shown || (first && last) || to - from < MIN_FOLDED_WORDS) return <>{text}</>;
  return (
    <>
      {words.slice(0, from).join('').trimEnd()}
      <Button class="quiet fold" onClick={() => show(true)}>
        Show {counted(to - from, 'unchanged word')}
      </Button>
      {words.slice(to).join('')}
    </>
  );
}

export function WordDiff({ before, after }: { before: string; after: string }) {
  let end = 0;
  const pieces = diffText(before, after).flatMap(({ index, remove, insert }, nth) => {
    const kept = <Unchanged key={nth} text={before.slice(end, index)} first={nth === 0} last={false} />;
    end = index + remove;
    return [
      kept,
      remove > 0 && <del key={`-${index}`}>{before.slice(index, end)}</del>,
      insert && <ins key={`+${index}`}>{insert}</ins>,
    ];
  });
  return (
    <p class="diff" dir="auto">
      {pieces}
      <Unchanged text={before.slice(end)} first={pieces.length === 0} last />
    </p>
  );
}
