import { expect, test } from 'vitest';
import { workspaceWith } from '../../../support/world.js';

test('an article that nobody planned is complete once all of it is approved', async () => {
  const { a } = await workspaceWith('a');
  const sections = ['Intro', 'Moon'].map((title) => a.article.add(title));
  const statuses = [];
  for (const section of sections) {
    for (const event of ['research', 'draft', 'submit'] as const) await section.send(event);
    await section.approve('');
    statuses.push(a.article.status);
  }
  await sections[0]?.send('reopen');
  expect([...statuses, a.article.status]).toEqual(['initialized', 'complete', 'initialized']);
});

test.each([
  ['complete', [], 'complete'],
  ['added to', ['Moon'], 'writing'],
])('an article that nobody planned can still be planned, once, when it is %s', async (_how, titles, status) => {
  const { a } = await workspaceWith('a');
  const intro = a.article.add('Intro');
  for (const event of ['research', 'draft', 'submit'] as const) await intro.send(event);
  await intro.approve('');
  for (const title of titles) a.article.add(title);
  await a.saved();
  expect(a.article.allowed).toEqual(['plan']);
  await a.article.send('plan');
  await a.article.send('write');
  expect([a.article.status, a.article.allowed]).toEqual([status, []]);
  await intro.send('reopen');
  expect(a.article.status).toBe('writing');
});

test.each([
  ['Some words.\n\n## Use\n\nRun it.\n', '# Tides\n\nSome words.\n\n## Use\n\nRun it.\n'],
  ['---\ntags: [sea]\n---\n\n## Use\n', '---\ntags: [sea]\n---\n\n# Tides\n\n## Use\n'],
  ['---\ntitle: Old\ntags: [sea]\n---\n\n## Use\n', '---\ntitle: "Tides"\ntags: [sea]\n---\n\n## Use\n'],
  ['+++\ntitle = "Old"\n+++\nWords.\n', '+++\ntitle = "Tides"\n+++\nWords.\n'],
  ['# Tides\n\nWords.\n', '# Tides\n\nWords.\n'],
])('a topic that is set after importing %j is exported', async (file, exported) => {
  const { a } = await workspaceWith('a');
  await a.article.importMarkdown(file);
  expect(a.article.toMarkdown()).toBe(file);
  a.article.setTopic('Tides');
  expect(a.article.toMarkdown()).toBe(exported);
});

test('a renamed heading keeps its links and marks', async () => {
  const renames = [
    [
      'The [tide API](https://a.example/the_api) in `v1`',
      'Our tide API in v2',
      'Our [tide API](https://a.example/the_api) in `v2`',
    ],
    ['Using `connect`', 'Using connect well', 'Using `connect` well'],
    ['`connect`', 'Call connect', 'Call `connect`'],
    ['Call `a_b`', 'Call a*b', 'Call `a*b`'],
    ['**Big** [waves][w] &amp; wind', 'Big swells & rain', '**Big** [swells][w] &amp; rain'],
    ['Sea [![CI](ci.svg)](ci)', 'Sea state', 'Sea state [![CI](ci.svg)](ci)'],
    ['![logo](l.png) Boats', 'Small Boats', '![logo](l.png) Small Boats'],
    ['Old *and gone* news', 'Old news', 'Old news'],
    ['Read [this](x) 🌊', 'Read *that* 🌊', 'Read [\\*that\\*](x) 🌊'],
  ];
  const fileOf = (column: number) => `[w]: waves.md\n\n${renames.map((row) => `## ${row[column]}\n`).join('\n')}`;
  const { a } = await workspaceWith('a');
  const sections = await a.article.importMarkdown(fileOf(0));
  for (const [nth, section] of sections.entries()) section.rename(renames[nth]?.[1] ?? '');
  expect(a.article.toMarkdown()).toBe(fileOf(2));
});
