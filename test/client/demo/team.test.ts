import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { modelSkills, ruleBasedSkills, runAgent, type Skills } from '../../../client/demo/index.js';
import type { Replica, Section } from '../../../client/index.js';
import { STEPS } from '../../../shared/features/once/stored.js';
import { tideArticle } from '../../support/demo.js';
import { startMockModel } from '../../support/mock-model.js';
import { tideSources } from '../../support/tide-sources.js';
import { settle, startWorld } from '../../support/world.js';

const rules = ruleBasedSkills(tideSources);
const CAUSES = 'what-causes-tides';

async function finishedArticle() {
  const world = await startWorld();
  const job = await tideArticle(world);
  const team = await job.start();
  await team.finished();
  await job.person.refresh();
  return { ...job, world, team };
}

/** Comments, and gives the thread once it is answered and the section is complete again. */
async function comment(person: Replica, section: Section, text: string, quote?: string) {
  const id = section.feedback.add(text, quote);
  const thread = () => section.feedback.get().find((other) => other.id === id);
  return person.waitFor(() => thread()?.comments.length === 2 && section.status === 'complete' && thread());
}

test('each step of a section is taken by the agent whose job it is', async () => {
  const { person } = await finishedArticle();
  const section = person.article.section(CAUSES);

  expect(section.transitions.map(({ event, author }) => `${author.replace(/-\d$/, '')}: ${event}`)).toEqual([
    'researcher: research',
    'researcher: draft',
    'writer: submit',
    'reviewer: approve',
  ]);
  expect(section.draft.get()).toMatch(/^The Moon pulls hardest.*\*Source: `README.md#1-what-causes-tides`\*$/s);
});

test("a person's comment on a complete section is acted on, answered and resolved", async () => {
  const { person } = await finishedArticle();
  const section = person.article.section(CAUSES);

  const thread = await comment(person, section, 'Replace with "every 12.4 hours"', 'about every twelve hours');

  expect(thread.resolved).toBe(true);
  expect(section.draft.get()).toContain('a tide returns every 12.4 hours.');
});

test('a question about the whole draft is answered from the sources', async () => {
  const { person } = await finishedArticle();
  const section = person.article.section(CAUSES);

  await comment(person, section, 'What is a bore?');

  expect(section.draft.get()).toMatch(/called a bore.*docs\/notes\.txt/s);
  expect(section.snippets.at(-1)).toMatchObject({
    source: expect.stringContaining('notes.txt'),
    author: expect.stringMatching(/^researcher/),
  });
});

test('a comment that the writer cannot act on gets one reply and stays open', async () => {
  const { person } = await finishedArticle();
  const section = person.article.section(CAUSES);
  const before = section.draft.get();

  const thread = await comment(person, section, 'Make it rhyme.', 'The Moon pulls');

  expect(thread).toMatchObject({ resolved: false, comments: [{}, { text: expect.stringContaining('cannot act') }] });
  expect(section.draft.get()).toBe(before);
});

test('a section that a person adds is researched and drafted below what they typed', async () => {
  const { person } = await finishedArticle();
  const section = person.transact(() => {
    const added = person.article.add('Kneading dough');
    added.draft.append('My own start.');
    return added;
  });

  await person.waitFor(() => section.status === 'complete');

  expect(section.draft.get()).toMatch(/^My own start\.\n\nKnead the dough for ten minutes/);
});

test('a reviewer that always finds fault approves after three rounds', async () => {
  const job = await tideArticle(await startWorld());
  let faults = 0;
  const team = await job.start({ review: async ({ draft }) => [{ quote: draft, comment: `Fault ${++faults}.` }] });

  await team.finished();
  await job.person.refresh();

  expect(job.person.article.section(CAUSES).versions).toHaveLength(4);
});

test('a half-streamed draft is written afresh by the next run, and what a person typed in it stays', async () => {
  const { person, start } = await tideArticle(await startWorld());
  const first = await start({
    async *draft(_task, options) {
      yield 'Half a sent';
      if (options?.signal) await once(options.signal, 'abort');
    },
  });
  const section = await person.waitFor(() => person.article.sections.find(({ draft }) => draft.get() !== ''));
  section.draft.splice(4, 0, 'My words.');
  await person.saved();
  await first.stop();

  const article = await (await start()).finished();

  expect(article).not.toMatch(/Half| a sent\b/);
  await person.refresh();
  expect(section.draft.get()).toMatch(/^My words\.\n\n[A-Z].*\*Source: `[^`]+`\*$/s);
});

test('a section that is removed while it is being drafted does not stop the rest', async () => {
  const { person, start } = await tideArticle(await startWorld());
  const team = await start({
    async *draft(task, options) {
      if (task.title === 'What causes tides') {
        await person.refresh();
        person.article.section(CAUSES).remove();
        await person.saved();
      }
      yield* rules.draft(task, options);
    },
  });

  const article = await team.finished();

  expect(article).toContain('## Spring and neap tides');
  expect(article).not.toContain('What causes tides');
});

test('where only people may approve, the reviewer leaves that to them', async () => {
  const world = await startWorld();
  const { workspace, person, progress, start } = await tideArticle(world);
  await world.admin.workspace(workspace).configure({ humanApproval: true });
  const team = await start();

  await person.waitFor(() => person.article.status === 'writing');
  const { sections } = person.article;
  await expect
    .poll(() => progress.filter(({ text }) => text.includes('for a person to approve')), { timeout: 20_000 })
    .toHaveLength(sections.length);
  await person.refresh();
  for (const section of sections) await section.approve(section.draft.get());

  expect(await team.finished()).toContain('The Moon pulls hardest');
});

test("a person's correction and the reviewer's comments are recalled for the next article", async () => {
  const { world, person, team } = await finishedArticle();
  await comment(person, person.article.section(CAUSES), 'Replace with "every 12.4 hours"', 'about every twelve hours');
  expect(person.article.section('spring-and-neap-tides').versions).toHaveLength(2);
  await team.stop();

  const next = await tideArticle(world);
  const article = await (await next.start()).finished();

  expect(article).toContain('a tide returns every 12.4 hours.');
  await next.person.refresh();
  expect(next.person.article.sections.flatMap(({ feedback }) => feedback.get())).toEqual([]);
});

test('a researcher answers a message from the sources, and the planner answers for everyone', async () => {
  const { person } = await finishedArticle();

  await person.send({ to: 'researcher-2', content: 'How long do I knead dough?' });
  expect(await person.inbox.next()).toMatchObject({
    from: 'researcher-2',
    content: expect.stringMatching(/ten minutes.*bread\.md/s),
  });

  await person.send({ everyone: true, content: 'How is it going?' });
  const { from, content } = await person.inbox.next();
  expect(`${from}: ${content}`).toMatch(/^planner: (\d) of \1 sections are complete/);
});

test('presence shows the work in hand, and a failure is recorded, ends the run and is retried by the next', async () => {
  const { person, start } = await tideArticle(await startWorld());
  const seen = person.waitFor(() => person.article.sections.some(({ failure }) => failure));
  const team = await start({
    async review() {
      await expect
        .poll(() => person.presence.get().find(({ name }) => name === 'reviewer'), { timeout: 20_000 })
        .toMatchObject({ status: 'working', task: expect.stringMatching(/^Reviewing "/) });
      throw new Error('The model is down.');
    },
  });

  await expect(team.finished()).rejects.toThrow('The model is down.');
  await seen;
  expect(person.usage.get().members.reviewer?.errors).toBeGreaterThanOrEqual(2);

  await team.stop();
  expect(await (await start()).finished()).toContain('The Moon pulls hardest');
});

test("a model's prompt holds the outline, the researcher's message and a person's wish, each for its reader only", async () => {
  const mock = await startMockModel();
  onTestFinished(mock.close);
  const { person, start } = await tideArticle(await startWorld());
  await person.send({ to: 'reviewer', content: 'Insist on British spelling.' });

  await (await start(await modelSkills(tideSources, mock))).finished();

  const promptOf = (role: string) =>
    mock.requests.find((request) => request.role === role && request.user.includes('"title":"What causes tides"'))
      ?.user;
  expect(promptOf('writer')).toMatch(
    /You are "writer-\d".*Spring and neap tides.*only \d+ words for "What causes tides"/s,
  );
  expect(promptOf('writer')).not.toMatch(/British|words for "Spring/);
  expect(promptOf('reviewer')).toContain('person asks: Insist on British spelling.');
  expect(promptOf('reviewer')).not.toContain('do not pad');
});

test('the last tokens of a writer that was cut off do not turn up in the draft that another wrote', async () => {
  const world = await startWorld();
  const { workspace, person } = await tideArticle(world);
  const stop = new AbortController();
  const as = async (name: string) => ({
    workspace,
    token: (await world.admin.workspace(workspace).tokens.create(name)).token,
  });
  const section = person.article.add('Moon');
  section.addSnippet({ source: 'a.md', content: 'The Moon pulls.' });
  for (const event of ['research', 'draft'] as const) await section.send(event);
  const cutOff = await world.joinThroughRelay('writer-1', await as('writer-1'));
  async function* draft() {
    yield 'Saved';
    await person.waitFor(() => section.draft.get() === 'Saved');
    cutOff.relay.cut();
    yield ' and late';
    await once(stop.signal, 'abort');
  }
  const other = await world.join('writer-2', await as('writer-2'));
  onTestFinished(() => stop.abort());
  void runAgent(cutOff.replica, { skills: { ...rules, draft }, ttlMs: 1500 }, stop.signal);
  await cutOff.replica.waitFor(() => cutOff.replica.status === 'offline');
  void runAgent(other, { skills: rules }, stop.signal);
  await person.waitFor(() => section.status === 'awaiting_feedback');

  await cutOff.online();
  await settle(cutOff.replica, person);

  expect(section.draft.get()).toBe('The Moon pulls.\n\n*Source: `a.md`*');
});

/** An agent is cut off as soon as it sees `moment`, another does the work, and then the first returns. */
async function takenOver(
  [first, second]: string[],
  skills: Partial<Skills>,
  events: ('submit' | 'request_changes')[],
  moment: (me: Replica) => boolean,
) {
  const world = await startWorld();
  const { workspace, person } = await tideArticle(world);
  const as = async (name: string) => ({
    workspace,
    token: (await world.admin.workspace(workspace).tokens.create(name)).token,
  });
  const section = person.article.add('Moon');
  section.draft.append('The Moon pulls.');
  if (events.includes('request_changes')) section.feedback.add('Replace with "tugs"', 'pulls');
  for (const event of ['research', 'draft', ...events] as const) await section.send(event);
  const { status } = section;
  const cutOff = await world.joinThroughRelay(first, await as(first));
  const other = await world.join(second, await as(second));
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const stopWatching = cutOff.replica.shared.subscribe(() => moment(cutOff.replica) && cutOff.relay.cut());
  void runAgent(cutOff.replica, { skills: { ...rules, ...skills }, ttlMs: 1500 }, stop.signal);
  await cutOff.replica.waitFor(() => cutOff.replica.status === 'offline');
  stopWatching();
  void runAgent(other, { skills: { ...rules, ...skills } }, stop.signal);
  await person.waitFor(() => section.status !== status);
  await cutOff.online();
  await settle(cutOff.replica, person);
  return section.feedback.get().map(({ comments }) => comments.map(({ author }) => author));
}

test('a writer that is cut off just before it replies does not reply after another has', async () => {
  const revised = (me: Replica) => me.article.section('moon').draft.get().includes('tugs');
  expect(await takenOver(['writer-1', 'writer-2'], {}, ['submit', 'request_changes'], revised)).toEqual([
    ['person', 'writer-2'],
  ]);
});

test('a reviewer that is cut off just before it comments does not comment after another has', async () => {
  const review = async () => [{ quote: 'pulls', comment: 'How hard?' }];
  const reviewed = (me: Replica) => me.shared.map(STEPS).keys().length > 0;
  expect(await takenOver(['reviewer', 'reviewer'], { review }, ['submit'], reviewed)).toEqual([['reviewer']]);
});

test('a planner that is cut off for longer than its claim lasts plans again', async () => {
  const world = await startWorld();
  const { workspace, person } = await tideArticle(world);
  const { token } = await world.admin.workspace(workspace).tokens.create('planner');
  const planner = await world.joinThroughRelay('planner', { workspace, token });
  let calls = 0;
  const plan: typeof rules.plan = async (task, options) => {
    if (++calls === 1 && options?.signal) {
      planner.relay.cut();
      if (!options.signal.aborted) await once(options.signal, 'abort');
      planner.relay.mend();
    }
    return rules.plan(task, options);
  };
  const stop = new AbortController();
  onTestFinished(() => stop.abort());

  await Promise.race([
    runAgent(planner.replica, { skills: { ...rules, plan }, ttlMs: 1500 }, stop.signal),
    person.waitFor(() => person.article.status === 'writing'),
  ]);

  expect(calls).toBeGreaterThan(1);
  expect(person.article.has(CAUSES)).toBe(true);
});
