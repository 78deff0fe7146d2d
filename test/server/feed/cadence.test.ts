import { expect, test } from 'vitest';
import { Cadence } from '../../../server/feed/cadence.js';

const event = (type: string) => ({ type, stream: 'shared', author: 'ann', subject: null });

/** When events of these types are published, if they come right after a publication of so many. */
function publishedAt(last: number, ...types: string[]) {
  const cadence = new Cadence();
  cadence.published(0, last);
  cadence.stored(types.map(event));
  for (let now = 0; ; ) {
    const delayMs = cadence.delayMs(now);
    expect(delayMs).toBeLessThanOrEqual(1000);
    now += delayMs;
    if (cadence.beginRound(now)) return now;
  }
}

test('a flood of edits is joined for longer, and holds back no other kind of event', () => {
  expect([1, 50, 100, 5000].map((last) => publishedAt(last, 'content.changed'))).toEqual([1000, 1500, 3000, 3000]);
  expect([1, 5000].map((last) => publishedAt(last, 'content.changed', 'comment.added'))).toEqual([1000, 1000]);
});

test('a ready task or a review is hurried as far as the number of events allows', () => {
  for (const type of ['task.ready', 'review.requested'])
    expect([1, 50, 5000].map((last) => publishedAt(last, type, 'content.changed'))).toEqual([100, 500, 1000]);
});

test('neither a backlog nor a clock that is set back keeps events waiting', () => {
  const cadence = new Cadence();
  cadence.published(60_000, 500);
  expect(cadence.beginRound(0)).toBe(true);
  cadence.fellBehind();
  expect([cadence.delayMs(60_000), cadence.beginRound(60_100)]).toEqual([100, true]);
});
