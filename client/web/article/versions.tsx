import { useState } from 'preact/hooks';
import type { Section } from '../../index.js';
import { Empty } from '../ui/empty.js';
import { Byline } from '../ui/people.js';
import { WordDiff } from './word-diff.js';

/** Stands for the present draft among version numbers. */
const NOW = 0;

export function Versions({ section }: { section: Section }) {
  const { versions } = section;
  const draft = section.draft.get();
  const [chosen, choose] = useState<{ from: number; to: number }>();
  const last = versions.at(-1);
  if (!last)
    return (
      <Empty title="No versions yet">Each time the draft is submitted for review, it is kept here to compare.</Empty>
    );
  const pair =
    chosen ??
    (last.text === draft && last.number > 1
      ? { from: last.number - 1, to: last.number }
      : { from: last.number, to: NOW });
  const [before, after] = [versions[pair.from - 1]?.text ?? draft, versions[pair.to - 1]?.text ?? draft];
  const picker = (end: 'from' | 'to') => (
    <select
      aria-label={`Compare ${end}`}
      value={pair[end]}
      onChange={(event) => choose({ ...pair, [end]: Number(event.currentTarget.value) })}
    >
      {versions.map(({ number }) => (
        <option key={number} value={number}>
          Version {number}
        </option>
      ))}
      <option value={NOW}>Current draft</option>
    </select>
  );
  const newer = versions[pair.to - 1];
  return (
    <>
      <div class="row muted compare">
        {picker('from')} to {picker('to')}
      </div>
      {newer && <Byline name={newer.author} time={newer.time} />}
      {before === after && <p class="muted">These two are the same.</p>}
      <WordDiff before={before} after={after} />
    </>
  );
}
