import { useLayoutEffect, useRef } from 'preact/hooks';

/** Plain text that a link has led to. Its passage is highlighted and scrolled to. Without one, all of it is. */
export function Revealed({ text, passage }: { text: string; passage: { from: number; to: number } | undefined }) {
  const { from = 0, to = text.length } = passage ?? {};
  const mark = useRef<HTMLElement>(null);
  useLayoutEffect(() => void mark.current?.scrollIntoView({ block: 'center' }), [from, to]);
  return (
    <p class="found" dir="auto">
      {text.slice(0, from)}
      <mark class="revealed" ref={mark}>
        {text.slice(from, to)}
      </mark>
      {text.slice(to)}
    </p>
  );
}
