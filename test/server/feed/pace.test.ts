import { expect, test } from 'vitest';
import { Pace } from '../../../server/feed/pace.js';

const event = (type: string) => ({ type, stream: 'shared', author: 'ann', subject: null });

/** When events of these types are published, if they come right after a publication of so many. */
function publishedAt(last: number, ...types: string[]) {
  const pace = new Pace();
  pace.published(0, last);
  pace.stored(types.map(event));
  for (let now = 0; ; ) {
    const delayMs = pace.delayMs(now);
    expect(delayMs).toBeLessThanOrEqual(1000);
    now += delayMs;
    if (pace.beginRound(now)) return now;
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
  const pace = new Pace();
  pace.published(60_000, 500);
  expect(pace.beginRound(0)).toBe(true);
  pace.fellBehind();
  expect([pace.delayMs(60_000), pace.beginRound(60_100)]).toEqual([100, true]);
});
