import { useLayoutEffect, useRef } from 'preact/hooks';

/** Matches the words of a query wherever they begin a word or stand in one, each to that word's end. */
export function wordsOf(query: string): RegExp | undefined {
  const words = query.match(/[\p{L}\p{N}]{3,}|[\p{sc=Han}\p{sc=Katakana}\p{sc=Hangul}]{1,2}/gu);
  return words ? new RegExp(`((?:${words.join('|')})\\p{Ll}*)`, 'giu') : undefined;
}

/** Highlights a query's words in the view, and scrolls to the first. It is for a search result that has no one place. */
export function useFoundWords(query: string): void {
  const isScrolled = useRef(false);
  useLayoutEffect(() => {
    const [words, main] = [wordsOf(query), document.querySelector('main')];
    if (!words || !main) return;
    const ranges: Range[] = [];
    const texts = document.createTreeWalker(main, NodeFilter.SHOW_TEXT);
    for (let node = texts.nextNode(); node; node = texts.nextNode())
      for (const { index, 0: word } of node.textContent?.matchAll(words) ?? []) {
        const range = new Range();
        range.setStart(node, index);
        range.setEnd(node, index + word.length);
        ranges.push(range);
      }
    const first = ranges[0]?.startContainer.parentElement;
    if (first && !isScrolled.current) {
      isScrolled.current = true;
      first.closest('details')?.setAttribute('open', '');
      first.scrollIntoView({ block: 'center' });
    }
    CSS.highlights?.set('found', new Highlight(...ranges));
    return () => void CSS.highlights?.delete('found');
  });
}
