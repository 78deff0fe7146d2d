import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { ruleBasedSkills as rules, runAgent, type Skills } from '../../../client/demo/index.js';
import type { Replica, Section } from '../../../client/index.js';
import { STEPS } from '../../../shared/features/once/stored.js';
import { tideArticle } from '../../support/demo.js';
import { settle, startWorld } from '../../support/world.js';

/**
 * An agent is cut off as soon as it sees `moment`, another does the work, and then the first returns. The section has
 * been through `events`, after `setUp`.
 */
async function takenOver(
  [first = '', second = '']: string[],
  skills: Partial<Skills>,
  setUp: (section: Section) => void,
  events: ('submit' | 'request_changes')[],
  moment: (me: Replica) => boolean,
) {
  const world = await startWorld();
  const { workspace, person } = await tideArticle(world);
  const as = async (name: string) => ({
    workspace,
    token: (await world.admin.workspace(workspace).tokens.create(name)).token,
  });
  await person.article.send('plan');
  const section = person.article.add('Moon');
  section.addSnippet({ source: 'a.md', content: 'The Moon pulls.' });
  setUp(section);
  await person.article.send('write');
  for (const event of ['research', 'draft', ...events] as const) await section.send(event);
  const { status } = section;
  const cutOff = await world.joinThroughRelay(first, await as(first));
  const other = await world.join(second, await as(second));
  const planner = await world.join('planner', await as('planner'));
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const options = { skills: { ...rules, ...skills }, ttlMs: 1500 };
  const stopWatching = cutOff.replica.shared.subscribe(() => moment(cutOff.replica) && cutOff.relay.cut());
  void runAgent(planner, options, stop.signal);
  void runAgent(cutOff.replica, { ...options, paceMs: 1 }, stop.signal);
  await cutOff.replica.waitFor(() => cutOff.replica.status === 'offline');
  stopWatching();
  void runAgent(other, options, stop.signal);
  await person.waitFor(() => section.status !== status);
  await cutOff.online();
  await settle(cutOff.replica, person);
  return {
    draft: section.draft.get(),
    authors: section.feedback.get().map(({ comments }) => comments.map(({ author }) => author)),
  };
}

const WRITERS = ['writer-1', 'writer-2'];
const draftHas = (words: string) => (me: Replica) => me.article.section('moon').draft.get().includes(words);

test('the last tokens of a writer that was cut off do not turn up in the draft that another wrote', async () => {
  const { draft } = await takenOver(WRITERS, {}, () => {}, [], draftHas('Moon'));
  expect(draft).toBe('The Moon pulls.\n\n*Source: `a.md`*');
});

test('a writer that is cut off just before it replies does not reply after another has', async () => {
  const setUp = (section: Section) => {
    section.draft.append('The Moon pulls.');
    section.feedback.add('Replace with "tugs"', 'pulls');
  };
  const suggested = (me: Replica) => me.article.section('moon').suggestions.get().length > 0;
  const { authors } = await takenOver(WRITERS, {}, setUp, ['submit', 'request_changes'], suggested);
  expect(authors).toEqual([['person', 'writer-2']]);
});

test('a reviewer that is cut off just before it comments does not comment after another has', async () => {
  const review = async () => [{ quote: 'pulls', comment: 'How hard?' }];
  const reviewed = (me: Replica) => me.shared.map(STEPS).keys().length > 0;
  const setUp = (section: Section) => section.draft.append('The Moon pulls.');
  const { authors } = await takenOver(['reviewer', 'reviewer'], { review }, setUp, ['submit'], reviewed);
  expect(authors).toEqual([['reviewer']]);
});

test('a planner that is cut off for longer than its claim lasts plans again', async () => {
  const world = await startWorld();
  const { workspace, person } = await tideArticle(world);
  const { token } = await world.admin.workspace(workspace).tokens.create('planner');
  const planner = await world.joinThroughRelay('planner', { workspace, token });
  let calls = 0;
  const plan: typeof rules.plan = async (work, sections) => {
    if (++calls === 1) {
      planner.relay.cut();
      if (!work.signal.aborted) await once(work.signal, 'abort');
      planner.relay.mend();
      work.signal.throwIfAborted();
    }
    return rules.plan(work, sections);
  };
  const stop = new AbortController();
  onTestFinished(() => stop.abort());

  await Promise.race([
    runAgent(planner.replica, { skills: { ...rules, plan }, ttlMs: 1500 }, stop.signal),
    person.waitFor(() => person.article.status === 'writing'),
  ]);

  expect(calls).toBeGreaterThan(1);
  expect(person.article.has('what-causes-tides')).toBe(true);
});
