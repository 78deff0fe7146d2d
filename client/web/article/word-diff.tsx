import { diffText } from '../../index.js';

export function WordDiff({ before, after }: { before: string; after: string }) {
  let end = 0;
  const pieces = diffText(before, after).flatMap(({ index, remove, insert }) => {
    const kept = before.slice(end, index);
    end = index + remove;
    return [
      kept,
      remove > 0 && <del key={`-${index}`}>{before.slice(index, end)}</del>,
      insert && <ins key={`+${index}`}>{insert}</ins>,
    ];
  });
  return (
    <p class="diff">
      {pieces}
      {before.slice(end)}
    </p>
  );
}
