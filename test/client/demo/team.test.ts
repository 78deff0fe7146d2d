import { expect, onTestFinished, test, vi } from 'vitest';
import { modelSkills, prepare, ruleBasedSkills as rules, startTeam } from '../../../client/demo/index.js';
import { AGENTS } from '../../../client/demo/team/roster.js';
import type { Replica, Section } from '../../../client/index.js';
import { tideArticle } from '../../support/demo.js';
import { outlineOf, startMockModel, UNSUPPORTED_CLAIM } from '../../support/mock-model.js';
import { TIDE_TOPIC, tideSources } from '../../support/tide-sources.js';
import { startWorld } from '../../support/world.js';

const PATIENT = { timeout: 20_000 };
const CAUSES = 'what-causes-tides';

/** An article of one section, which is quick to write. */
const SHORT = { topic: 'What causes tides', brief: { length: 200 } };

async function finishedArticle() {
  const world = await startWorld();
  const job = await tideArticle(world, SHORT);
  const team = await job.start();
  await team.finished();
  await job.person.refresh();
  return { ...job, world, team };
}

/** Comments, and gives the thread once it is answered and the section is complete again. */
async function comment(person: Replica, section: Section, text: string, quote?: string | { from: number; to: number }) {
  const id = section.feedback.add(text, quote);
  const thread = () => section.feedback.get().find((other) => other.id === id);
  return person.waitFor(
    () => thread()?.comments.length === 2 && section.status === 'complete' && !section.approval?.changed && thread(),
  );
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
  const tasks = person.tasks.list({ text: `"${section.title}"`, status: 'done' });
  expect(tasks.map(({ title, worker }) => `${worker?.replace(/-\d$/, '')}: ${title}`)).toEqual([
    'researcher: Research "What causes tides"',
    'writer: Draft "What causes tides"',
    'reviewer: Review "What causes tides"',
  ]);
  expect(person.shared.document('sources/README.md').get()).toBe(tideSources[0]?.text);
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
  });
});

test('a long comment is looked up without a warning from Node', async () => {
  const warnings = vi.spyOn(process, 'emitWarning');
  onTestFinished(() => warnings.mockRestore());
  const { person } = await finishedArticle();
  const subject = 'bores, surfers, rivers, estuaries, waves, gauges, harbours, readings, bulges, ranges, coasts, seas';

  await comment(person, person.article.section(CAUSES), `Explain ${subject}`);

  expect(warnings).not.toHaveBeenCalled();
});

test('a comment that the writer cannot act on gets one reply and stays open', async () => {
  const { person } = await finishedArticle();
  const section = person.article.section(CAUSES);
  const before = section.draft.get();

  const thread = await comment(person, section, 'Add a full stop here', 'The Moon pulls');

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

test('of two sections that are added together, only one gets a passage', async () => {
  const { person } = await finishedArticle();
  const sections = person.transact(() => ['Kneading dough', 'Dough'].map((title) => person.article.add(title)));

  await person.waitFor(() => sections.every(({ status }) => status !== 'pending_research' && status !== 'researching'));

  expect(sections.flatMap(({ snippets }) => snippets)).toMatchObject([{ source: 'docs/bread.md' }]);
});

test('a reviewer that always finds fault approves after three rounds', async () => {
  const job = await tideArticle(await startWorld(), SHORT);
  let faults = 0;
  const team = await job.start({
    review: async (_work, { text }) => [{ quote: text.slice(0, 20 + ++faults), comment: 'No.' }],
  });

  await team.finished();
  await job.person.refresh();

  expect(job.person.article.section(CAUSES).versions).toHaveLength(4);
});

test('a half-streamed draft is streamed again from its stored text by the next run, and what a person typed in it stays', async () => {
  const { person, start } = await tideArticle(await startWorld());
  const first = await start({ write: async () => 'Half a sentence' }, { paceMs: 60_000 });
  const section = await person.waitFor(() => person.article.sections.find(({ draft }) => draft.get() !== ''));
  section.draft.splice(2, 0, 'My words.');
  await person.saved();
  await first.stop();

  const article = await (await start()).finished();

  expect(article).not.toMatch(/Ha(lf)?My|words\.lf/);
  await person.refresh();
  expect(section.draft.get()).toBe('My words.\n\nHalf a sentence');
});

test('a section that is removed while it is being drafted does not stop the rest', async () => {
  const { person, start } = await tideArticle(await startWorld());
  const team = await start({
    async write(work, task) {
      if (task.title === 'What causes tides') {
        await person.refresh();
        person.article.section(CAUSES).remove();
        await person.saved();
      }
      return rules.write(work, task);
    },
  });

  const article = await team.finished();

  expect(article).toContain('## Spring and neap tides');
  expect(article).not.toContain('What causes tides');
});

test('where only people may approve, the reviewer leaves that to them', async () => {
  const world = await startWorld();
  const { workspace, person, progress, start } = await tideArticle(world, SHORT);
  await world.admin.workspace(workspace).configure({ humanApproval: true });
  const team = await start();

  await person.waitFor(() => person.article.status === 'writing');
  const { sections } = person.article;
  await expect
    .poll(() => progress.filter(({ text }) => text.includes('for a person to approve')), PATIENT)
    .toHaveLength(sections.length);
  await person.refresh();
  for (const section of sections) await section.approve(section.draft.get());

  expect(await team.finished()).toContain('The Moon pulls hardest');
});

test("a person's correction is recalled for the next article", async () => {
  const { world, person, team } = await finishedArticle();
  await comment(person, person.article.section(CAUSES), 'Replace with "every 12.4 hours"', 'about every twelve hours');
  await team.stop();

  const next = await tideArticle(world, SHORT);
  const article = await (await next.start()).finished();

  expect(article).toContain('a tide returns every 12.4 hours.');
  await next.person.refresh();
  expect(next.person.article.section(CAUSES).feedback.get()).toEqual([]);
});

test('the comments that release 0.1.0 kept are followed, if rules understand them', async () => {
  const world = await startWorld();
  const places = ['README.md#1-what-causes-tides'];
  const { tokens } = await world.admin.createWorkspace('demo-memory', { members: ['writer-1', 'writer-2'] });
  const old = await world.join('writer-1', { workspace: 'demo-memory', token: tokens['writer-1'] });
  const lessons = old.shared.map('lessons');
  lessons.set('a', { quote: 'about every twelve hours', comment: 'Replace with "every 12.4 hours"', places });
  lessons.set('b', { quote: 'The Moon', comment: 'Remove this', places: ['other.md'] });
  lessons.set('c', { quote: 'far side', comment: 'What is a bore?', places });
  lessons.set('d', 'not a lesson');
  await old.close();

  const article = await (await (await tideArticle(world, SHORT)).start()).finished();

  expect(article).toMatch(/\n\nThe Moon pulls.*returns every 12\.4 hours\.\n\n\*Source: `.+`\*\n$/);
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
  expect(`${from}: ${content}`).toMatch(/^planner: Sections complete: 1 of 1\./);
});

test('a word that stands twice is replaced where it is selected', async () => {
  const { person } = await finishedArticle();
  const section = person.article.section(CAUSES);
  const from = section.draft.get().lastIndexOf('bulge');

  await comment(person, section, 'Replace with "swell"', { from, to: from + 'bulge'.length });

  expect(section.draft.get()).toContain('raises a bulge. A second swell forms');
});

test("a change to a person's words comes as a suggestion", async () => {
  const { person } = await finishedArticle();
  const section = person.article.section(CAUSES);
  section.draft.splice(0, 0, 'I love the sea. ');

  const thread = await comment(person, section, 'Replace with "fear"', 'love');

  expect(thread).toMatchObject({ resolved: false, comments: [{}, { text: expect.stringContaining('suggestion') }] });
  expect(section.draft.get()).toMatch(/^I love the sea/);
  await section.suggestions.accept(section.suggestions.get().map(({ id }) => id));
  expect(section.draft.get()).toMatch(/^I fear the sea/);
});

test('a section that the sources have nothing for is left to the person, and never approved by the team', async () => {
  const { person, stuck } = await finishedArticle();
  const sections = ['Conclusion', 'Knitting', 'Bulges'].map((title) => person.article.add(title));

  await expect.poll(() => stuck.at(-1), PATIENT).toMatch(/A person must finish "Conclusion", "Knitting", "Bulges"/);
  await person.refresh();
  for (const section of sections) {
    expect(section.toJSON()).toMatchObject({ status: 'drafting', draft: '', feedback: [{ resolved: false }] });
  }

  sections[1]?.draft.append('Wool is warm.');
  for (const section of sections) await section.send('submit');
  await person.waitFor(() => person.tasks.list({ text: 'for a person to approve' }).length === 1);
  expect(sections.map(({ status }) => status)).toEqual(Array(3).fill('awaiting_feedback'));
});

test('after a restore of the first revision, the team stores its sources and plans again', async () => {
  const { world, workspace, person, team } = await finishedArticle();
  const article = await team.finished();

  await world.admin.workspace(workspace).restore(1);

  await person.waitFor(() => person.tasks.list({ labels: ['plan'], status: 'done' }).length === 2);
  expect(await team.finished()).toBe(article);
});

test('the team waits for a person to approve the outline, and a model plans again as they ask', async () => {
  const mock = await startMockModel();
  const { person, start } = await tideArticle(await startWorld());
  const team = await start(await modelSkills(mock), { approveOutline: true });
  const task = await person.waitFor(() => person.tasks.list({ status: 'review' })[0]);
  expect(person.tasks.list()).toHaveLength(1);

  await task.requestChanges('Only estuaries.');
  await person.waitFor(() => task.status === 'review');
  expect(mock.requests.at(-1)?.user).toContain('Only estuaries.');
  expect(person.article.status).toBe('planning_outline');
  await task.approve();

  expect((await team.finished()).match(/^## .*/gm)).toEqual(['## Tides in estuaries']);
});

test('an outline whose task a person cancels is not written', async () => {
  const { person, start, stuck } = await tideArticle(await startWorld());
  await start({}, { approveOutline: true });

  await (await person.waitFor(() => person.tasks.list({ status: 'review' })[0])).cancel('Not this.');

  await expect.poll(() => stuck, PATIENT).toHaveLength(1);
  expect(person.tasks.list()).toHaveLength(1);
});

test('presence shows the work in hand, and a failure is recorded and retried by the next run', async () => {
  const { person, start, stuck } = await tideArticle(await startWorld(), { brief: { length: 100 } });
  const team = await start({
    async review() {
      await expect
        .poll(() => person.presence.get().find(({ name }) => name === 'reviewer'), PATIENT)
        .toMatchObject({ status: 'working', task: expect.stringMatching(/^Review "/) });
      throw new Error('The model is down.');
    },
  });

  await expect.poll(() => stuck, PATIENT).toEqual(['The model is down.']);
  await person.refresh();
  expect(person.article.sections).toMatchObject([{ failure: { message: 'The model is down.' } }]);
  expect(person.usage.get().members.reviewer?.errors).toBe(2);

  await team.stop();
  expect(await (await start()).finished()).toContain('*Source: `README.md');
});

test('when the endpoint answers 500 the team stays, and Retry works on a task and on a section', async () => {
  const mock = await startMockModel();
  const { person, start } = await tideArticle(await startWorld(), { topic: 'Estuaries', brief: { length: 100 } });
  const failed = () => person.waitFor(() => person.tasks.list({ status: 'failed' })[0]);
  const down = Array.from({ length: 3 }, () => ({ status: 500 }));
  mock.script.push(...down, 'DONE', outlineOf({ 1: 'Estuaries' }), ...down, { text: 'A narrowing est', end: 'length' });
  const team = await start(await modelSkills(mock));

  await (await failed()).retry();
  expect((await failed()).title).toBe('Draft "Estuaries"');
  await person.article.section('estuaries').retry();

  const article = await team.finished();
  expect(article).toMatch(/## Estuaries\n\nA narrowing estuary .* fade\.\n\n\*Source: `docs\/notes\.txt.*`\*\n$/);
  expect(article).not.toContain(UNSUPPORTED_CLAIM);
});

test("a person's wish reaches the prompts of its reader only", async () => {
  const mock = await startMockModel();
  const { person, start } = await tideArticle(await startWorld(), { brief: { length: 100 } });
  await person.send({ to: 'reviewer', content: 'Insist on British spelling.' });

  await (await start(await modelSkills(mock))).finished();

  const readers = mock.requests.filter(({ system }) => system.includes('person asks: Insist on British spelling.'));
  expect(new Set(readers.map(({ role }) => role))).toEqual(new Set(['reviewer']));
});

test('an article that release 0.1.0 left unfinished, with no documents or tasks, is finished', async () => {
  const world = await startWorld();
  const { url, admin } = world;
  const workspace = 'demo-1';
  const setup = { topic: TIDE_TOPIC, members: AGENTS, state: { values: { sources: null } } };
  const old = await world.join('writer-1', {
    workspace,
    token: (await admin.createWorkspace(workspace, setup)).tokens['writer-1'],
  });
  await old.article.send('plan');
  const halfDrafted = old.article.add('Tides', { plan: ['README.md', 'rise fall'] });
  old.article.add('Causes', { plan: ['README.md#1-what-causes-tides', 'bulge pull'] });
  old.article.add('Bore, wave', { description: 'A narrowing estuary', plan: ['docs/notes.txt#part-2', 'bore'] });
  await old.article.send('write');
  halfDrafted.addSnippet({ source: 'README.md', content: 'Tides rise and fall.' });
  for (const event of ['research', 'draft'] as const) await halfDrafted.send(event);
  halfDrafted.draft.append('Tides ri');
  await halfDrafted.fail('The model is down.');
  await old.close();

  await prepare(url, admin, workspace, { topic: TIDE_TOPIC, sources: null, files: tideSources });
  const team = await startTeam({
    url,
    admin,
    workspace,
    skills: rules,
    signal: new AbortController().signal,
    onStuck: expect.unreachable,
  });
  onTestFinished(() => team.stop());

  expect(await team.finished()).toMatch(
    /## Tides\n\nTides rise and fall\.\n.*## Causes\n\nThe Moon.*## Bore, wave\n\nA narrowing/s,
  );
});
