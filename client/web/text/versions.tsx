import { useEffect, useState } from 'preact/hooks';
import { Empty } from '../ui/fallbacks.js';
import { Button } from '../ui/form.js';
import { Byline } from '../ui/people.js';
import { useReview } from './review.js';
import type { Subject } from './subject.js';
import { WordDiff } from './word-diff.js';

/** Stands for the present draft among version numbers. */
const NOW = 0;

export function Versions({ subject, record }: { subject: Subject; record: NonNullable<Subject['record']> }) {
  const { readings } = useReview();
  const { versions, approval, approvedVersion } = record;
  const draft = subject.text.get();
  const [chosen, choose] = useState<{ from: number; to: number }>();
  const [previous, last] = [versions.at(-2), versions.at(-1)];
  const numbered = (wanted: number) => versions.find(({ number }) => number === wanted);
  const pair =
    chosen ??
    (last?.text === draft && previous && !approval?.changed
      ? { from: previous.number, to: last.number }
      : { from: approvedVersion ?? last?.number ?? NOW, to: NOW });
  const [before, after] = [numbered(pair.from)?.text ?? draft, numbered(pair.to)?.text ?? draft];
  // Only the changes that the person asked to see count as read, not those that arrive while the panel is open.
  useEffect(() => readings.advance(subject, before, after), [chosen]);
  const keep = 'saveVersion' in record && subject.access === 'edit' && (
    <Button online disabled={last?.text === draft} onClick={() => record.saveVersion()}>
      Save this version
    </Button>
  );
  if (!last)
    return (
      <>
        <Empty title="No versions yet">
          Each time the {subject.noun === 'section' ? 'draft is submitted for review' : 'text is approved or saved'}, it
          is kept here to compare.
        </Empty>
        {keep}
      </>
    );
  const picker = (end: 'from' | 'to') => (
    <select
      aria-label={`Compare ${end}`}
      value={pair[end]}
      onChange={(event) => choose({ ...pair, [end]: Number(event.currentTarget.value) })}
    >
      {versions.map(({ number }) => (
        <option key={number} value={number}>
          Version {number}
          {number === approvedVersion && ', approved'}
        </option>
      ))}
      <option value={NOW}>Current {subject.noun === 'section' ? 'draft' : 'text'}</option>
    </select>
  );
  const newer = numbered(pair.to);
  return (
    <>
      <div class="row muted compare">
        {picker('from')} to {picker('to')}
      </div>
      {keep}
      {newer && <Byline name={newer.author} time={newer.time} />}
      {before === after && <p class="muted">These two are the same.</p>}
      <WordDiff before={before} after={after} />
    </>
  );
}
