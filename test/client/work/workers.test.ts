import { expect, test, vi } from 'vitest';
import type { Replica } from '../../../client/index.js';
import { settle, workspaceWith } from '../../support/world.js';

const outline = (me: Replica, ...titles: string[]) =>
  me.article.importMarkdown(titles.map((title) => `## ${title}\n`).join('\n'));
const allAre = (me: Replica, status: string) =>
  me.waitFor(() => me.article.sections.every((section) => section.status === status));
const aborted = (signal: AbortSignal) => new Promise((resolve) => signal.addEventListener('abort', resolve));

test('workers share the sections, do each once, and keep to their concurrency', async () => {
  const { a, b } = await workspaceWith('a', 'b');
  await outline(a, ...'12345678');
  const ran: string[] = [];
  const peaks = [0, 0];
  const workers = [a, b].map((me, index) => {
    let active = 0;
    return me.work(
      'drafting',
      async (section) => {
        peaks[index] = Math.max(peaks[index] ?? 0, ++active);
        ran.push(section.id);
        expect(section.holder?.member).toBe(me.member.name);
        section.draft.append(await me.once(`draft/${section.id}`, () => `By ${me.member.name}.`));
        await section.send('submit');
        active--;
      },
      { concurrency: 2 },
    );
  });
  await allAre(a, 'awaiting_feedback');
  await Promise.all(workers.map((worker) => worker.stop({ drain: true })));
  await settle(a, b);

  expect(ran.toSorted()).toEqual(a.article.sections.map(({ id }) => id));
  expect(Math.max(...peaks)).toBe(2);
  expect(a.article.sections.filter((section) => section.holder)).toEqual([]);
});

test('when attempts run out, everyone sees the failure, and a retry runs the handler again', async () => {
  const { writer, human } = await workspaceWith('writer', 'human');
  await outline(human, 'Intro');
  const attempts: number[] = [];
  const onError = vi.fn();
  writer.work(
    'drafting',
    async (section, { attempt }) => {
      if (attempts.push(attempt) <= 3) throw new Error('The model is down.');
      await section.send('submit');
    },
    { backoffMs: 1, onError },
  );
  const intro = human.article.section('intro');
  await human.waitFor(() => intro.failure && !intro.holder);
  expect(intro.failure).toMatchObject({
    member: 'writer',
    status: 'drafting',
    message: 'The model is down.',
    attempts: 3,
  });
  expect(onError).toHaveBeenCalledTimes(3);

  await intro.retry();
  await allAre(human, 'awaiting_feedback');
  expect(attempts).toEqual([1, 2, 3, 1]);
  expect(intro.failure).toBeUndefined();
});

test('a worker stalls past its claim, another takes over, and the late submit and tokens are refused', async () => {
  const { world, second } = await workspaceWith('first', 'second');
  await outline(second, 'Intro');
  const first = await world.joinThroughRelay('first');
  const late: unknown[] = [];
  const intro = second.article.section('intro');
  const stalled = first.replica.work(
    'drafting',
    async (section, { claim }) => {
      async function* tokens() {
        yield 'Early. ';
        await second.waitFor(() => intro.draft.get().includes('Second.'));
        yield 'Late. ';
      }
      late.push(await section.draft.stream(tokens()).catch((error) => error.code));
      await second.waitFor(() => intro.draft.get().includes('Second.'));
      await first.online();
      expect(() => section.draft.append('Late. ')).toThrow('is lost');
      late.push(await section.send('submit').catch((error) => error.code));
      const unbound = first.replica.article.section('intro');
      late.push(await unbound.send('submit', { claim }).catch((error) => error.code));
    },
    { ttlMs: 1000 },
  );
  await second.waitFor(() => intro.draft.get().includes('Early.'));
  second.work('drafting', async (section, { signal }) => {
    section.draft.append('Second.');
    await aborted(signal);
  });
  await first.offline();
  await stalled.stop({ drain: true });
  await settle(first.replica, second);

  expect(late).toEqual(['claim_lost', 'claim_lost', 'claim_lost']);
  expect(intro.draft.get().trim()).toBe('Early. Second.');
  expect(intro).toMatchObject({ status: 'drafting', holder: { member: 'second' }, failure: undefined });
});

test('a handler that leaves a section where it is runs again only after the section has moved', async () => {
  const { reviewer, human } = await workspaceWith('reviewer', 'human');
  await outline(human, 'Intro');
  const intro = human.article.section('intro');
  const reviews = human.shared.counter('reviews');
  reviewer.work('awaiting_feedback', () => reviewer.shared.counter('reviews').add(1));
  for (const round of [1, 2]) {
    await intro.send('submit');
    await human.waitFor(() => reviews.get() >= round && !intro.holder);
    await settle(reviewer, human);
    await intro.send('request_changes');
  }
  expect(reviews.get()).toBe(2);
});

test('removing a section, or stopping the worker, aborts its handler and records no failure', async () => {
  const { writer, human } = await workspaceWith('writer', 'human');
  await outline(human, 'One', 'Two');
  const reasons: string[] = [];
  const worker = writer.work('drafting', async (section, { signal }) => {
    section.draft.append('Begun.');
    await aborted(signal);
    reasons.push(signal.reason.code);
    throw signal.reason;
  });
  const [one, two] = [human.article.section('one'), human.article.section('two')];
  await human.waitFor(() => one.draft.get().includes('Begun.'));
  one.remove();
  await human.waitFor(() => two.draft.get().includes('Begun.'));
  await worker.stop();
  await human.refresh();

  expect(reasons).toEqual(['not_found', 'aborted']);
  expect(two).toMatchObject({ holder: undefined, failure: undefined });
});

test('a worker with bad settings is refused before it starts', async () => {
  const { writer, viewer } = await workspaceWith('writer', 'viewer');
  expect(() => writer.work('draft' as never, () => {})).toThrow(/status\[0\] is not valid.*"drafting"/);
  expect(() => writer.work('drafting', () => {}, { concurrency: 0 })).toThrow(/options.concurrency/);
  expect(() => writer.work('drafting', () => {}, { retries: 2 } as never)).toThrow(/retries/);
  expect(() => viewer.work('drafting', () => {})).toThrow(/editor role/);
});
