import { expect, test } from 'vitest';
import { ruleBasedSkills as rules, type Source, titlesOf } from '../../../client/demo/index.js';
import { readChapters } from '../../../client/demo/sources/passages.js';
import { tideArticle } from '../../support/demo.js';
import { tideSources } from '../../support/tide-sources.js';
import { startWorld } from '../../support/world.js';

const MOON = 'The Moon pulls hardest on the water nearest to it, which raises a bulge.';
const CITED = '*Source: `README.md#1-what-causes-tides`*';

const filler = (subject: string) => `${subject} `.repeat(12).trim();
/** As in a logger's manual, the page on the topic has few of its words, and most other pages have some. */
const loggerSources: Source[] = [
  {
    path: 'redaction.md',
    text: `# Redaction\n\n${filler('Name each secret key, and no log shows it.')}\n\n## Paths\n\nA path may end in a wildcard.\n`,
  },
  ...['Levels', 'Pretty printing', 'Transports', 'Rotation', 'Children', 'Browsers'].map((title) => ({
    path: `${title}.md`,
    text: `# ${title}\n\n${filler(`${title} help with logs in production.`)}\n`,
  })),
];

async function outlineOf(files: Source[], topic: string, options = {}) {
  const { work } = await tideArticle(await startWorld(options), { files, topic });
  return (await rules.plan(work, 6)).map(({ title }) => title);
}

test('the outline opens with the introduction and keeps to the topic', async () => {
  expect(await outlineOf(tideSources, 'How tides work')).toEqual([
    'Tides',
    'What causes tides',
    'Spring and neap tides',
    'Predicting tides',
    'Tides in estuaries',
  ]);
});

test("a topic's rare words count for more than those which every page has, and a missing one is named", async () => {
  const topic = 'How to keep passwords and secrets out of production logs';
  const { start, person, progress } = await tideArticle(await startWorld(), { files: loggerSources, topic });

  await (await start()).finished();

  await person.refresh();
  expect(person.article.sections.map(({ title }) => title)).toEqual(['Redaction', 'Paths']);
  expect(progress[0]?.text).toMatch(/never mention: passwords$/);
});

test('a chapter that only mentions the topic is no section, and one that has only some of its words is no article', async () => {
  const page = (title: string, prose: string) => ({ path: `${title}.md`, text: `# ${title}\n\n${filler(prose)}\n` });
  const files = [
    { path: 'hosts.md', text: `# Hosts\n\n## Lambda\n\n${filler('Deploy a handler to Lambda as a zip.')}\n` },
    {
      path: 'other.md',
      text: `# Others\n\n## Cloud Run\n\n${filler('Unlike Lambda, deploy images. Deploy no Lambda.')}\n`,
    },
    { path: 'rest.md', text: `# Health\n\n## Rest\n\n${filler('Take heart, and walk in open air.')}\n` },
    ...['Routes', 'Hooks', 'Plugins'].map((title) => page(title, 'These are open to all.')),
  ];
  expect(await outlineOf(files, 'Deploying to Lambda')).toEqual(['Lambda']);
  await expect(outlineOf(files, 'Open heart surgery')).rejects.toThrow(/too little/);
});

test('a topic that the sources hold too little on is refused with what they do cover, and leaves no workspace', async () => {
  const world = await startWorld();
  await expect(tideArticle(world, { topic: 'quantum chess' })).rejects.toThrow(
    /^Nothing in the sources.*They cover: Tides;.*Bread/,
  );
  await expect(tideArticle(world, { topic: 'Moon landings of Apollo' })).rejects.toThrow(
    /too little.*They cover: Tides/,
  );
  await expect(tideArticle(world, { files: [{ path: 'a.md', text: '# Tides\n' }] })).rejects.toThrow(/no prose/);
  expect(await world.admin.listWorkspaces()).toEqual([]);
});

test('with embeddings, sources are found by meaning', async () => {
  const embed = async (texts: readonly string[]) =>
    texts.map((text) => Float32Array.from(/dough|baking/i.test(text) ? [1, 0] : [0, 1]));
  await expect(outlineOf(tideSources, 'Baking')).rejects.toThrow(/Nothing in the sources/);
  expect(await outlineOf(tideSources, 'Baking', { embeddings: { model: { name: 'two-topics', embed } } })).toEqual([
    'Bread',
  ]);
});

test('with embeddings, the plan waits until all of many sources have their vectors, and a scrap is near to nothing', async () => {
  const embed = async (texts: readonly string[]) =>
    texts.map((text) => Float32Array.from(/dough|baking|output/i.test(text) ? [1, 0] : [0, 1]));
  const gulls = Array.from({ length: 300 }, (_, i) => `Gull number ${i} flies over the sea.`).join('\n\n');
  const files = [{ path: 'a.md', text: `# Gulls\n\n${gulls}\n\nThis is the output.\n` }, ...tideSources];
  const world = await startWorld({ embeddings: { model: { name: 'two-topics', embed } } });
  const waits: string[] = [];

  const { work } = await tideArticle(world, { files, topic: 'Baking', onWait: (warning) => waits.push(warning) });

  expect(waits[0]).toMatch(/passages have no vector/);
  expect((await rules.plan(work, 6)).map(({ title }) => title)).toEqual(['Bread']);
});

test('the article cites its sources, keeps examples and has no clutter, whatever the order of the files', async () => {
  const world = await startWorld();
  const write = async (files: Source[]) => (await (await tideArticle(world, { files })).start()).finished();

  const article = await write(tideSources);

  for (const section of article.split('\n## ').slice(1)) expect(section).toMatch(/\*Source: `.+`\*\n$/);
  expect(article).toContain('[almanac](https://example.com/almanac) and our notes both');
  expect(article).toContain("call:\n\n```js\npredict('Dover', '12:00');\n```");
  expect(article).not.toMatch(/badge|banner|MIT|#causes\)|calendar|dough/);
  expect(await write(tideSources.toReversed())).toBe(article);
});

test('a long chapter gives its opening and the passages that match, within the length', async () => {
  const text = [
    '# Sea',
    'The sea is salt water.',
    filler('Gulls fly over it.'),
    MOON,
    filler('Ships sail on it.'),
  ].join('\n\n');
  const { work } = await tideArticle(await startWorld(), { files: [{ path: 'a.md', text }], topic: 'Sea' });
  const [, chapter] = work.sources.chapters('a.md');
  const quotes = chapter && (await work.sources.quote(chapter, 'bulge', 15));
  expect(quotes?.map(({ content }) => content)).toEqual(['The sea is salt water.', MOON]);
});

test("an answer is the passage that has the question's words, however long the start of its chapter", async () => {
  const files = [{ path: 'a.md', text: `# Sea\n\n${filler('Gulls fly over it all day.')}\n\n${MOON}\n` }];
  const { work } = await tideArticle(await startWorld(), { files, topic: 'Sea' });
  expect(await work.sources.lookUp('What is a bulge?')).toEqual([{ source: 'a.md', content: MOON }]);
});

test.each([
  ['Gezeiten', 'Gezeiten', 'Die Gezeit entsteht durch die Anziehung des Mondes auf das Meer.'],
  ['приливов', 'Море', 'Приливы возникают из-за притяжения Луны и Солнца.'],
  ['Verhaltenskodizes', 'Regeln', 'Ein Verhaltenskodex sagt, was ein Projekt von allen erwartet.'],
  ['潮汐的原因', '海洋', '潮汐是月球和太阳的引力造成的海水涨落现象。沿海地区每天有两次高潮。'],
])('sources in other languages answer the topic %s', async (topic, title, prose) => {
  expect(await outlineOf([{ path: 'a.md', text: `# ${title}\n\n${prose}\n` }], topic)).toEqual([title]);
});

test('files whose names are no valid paths, or differ only in case, are sources too', async () => {
  const files = ['what: why?.md', 'a.md', 'A.md'].map((path, i) => ({
    path,
    text: `# Tides ${i}\n\n${MOON} It is ${i}.\n`,
  }));
  expect((await outlineOf(files, 'tides')).sort()).toEqual(['Tides 0', 'Tides 1', 'Tides 2']);
});

test('the reviewer objects to a pointer to nowhere and to an over-long paragraph', async () => {
  const { work } = await tideArticle(await startWorld());
  const long = Array.from({ length: 50 }, (_, i) => `Gauge ${i} rose.`).join(' ');
  const text = `${MOON} For more, see the section below.\n\n${long}\n\n\`\`\`\n\nSee above.\n\`\`\`\n\n${CITED}`;
  expect(await rules.review(work, { title: 'Sea', text, quotes: [] })).toEqual([
    { quote: 'For more, see the section below.', comment: expect.stringMatching(/^Remove this/) },
    { quote: long, comment: expect.stringMatching(/^Too long/) },
  ]);
});

test('a repeated sentence goes, and only from the later place', async () => {
  const { work, person } = await tideArticle(await startWorld());
  async function polish(title: string, text: string) {
    const draft = { title, text, quotes: [] };
    const [fault] = await rules.review(work, draft);
    if (!fault) return text;
    const from = text.indexOf(fault.quote);
    const passage = { from, to: from + fault.quote.length, text: fault.quote };
    return (await rules.revise(work, draft, fault.comment, passage)).text;
  }

  expect(await polish('Sea', `${MOON} Boats wait. ${MOON}\n\n${CITED}`)).toBe(`${MOON} Boats wait.\n\n${CITED}`);
  expect(await polish('Sea', `${MOON}\n\n${MOON}\n\n${CITED}`)).toBe(`${MOON}\n\n${CITED}`);
  await person.article.send('plan');
  for (const title of ['First', 'Second']) person.article.add(title).addSnippet({ source: 'README.md', content: MOON });
  const text = `Boats wait. ${MOON}\n\n${CITED}`;
  const nothingElse = `${MOON} See the next section.\n\n${CITED}`;
  expect(await polish('Second', nothingElse)).toBe(nothingElse);
  expect(await polish('First', text)).toBe(text);
  expect(await polish('Second', text)).toBe(`Boats wait.\n\n${CITED}`);
});

test('the reviewer asks for the source of a paragraph that no citation covers', async () => {
  const { work } = await tideArticle(await startWorld());
  const claim = 'Whales steer their long journeys by listening to distant surf.';
  const quotes = [{ source: 'README.md#1-what-causes-tides', content: MOON }];
  for (const text of [`${claim}\n\n${MOON}\n\n${CITED}`, `${MOON}\n\n${CITED}\n\n${claim}`])
    expect(await rules.review(work, { title: 'Sea', text, quotes })).toEqual([
      { quote: claim, comment: 'Where is this from?' },
    ]);
});

test('a comment is followed where rules understand all of it, and changes nothing otherwise', async () => {
  const { work } = await tideArticle(await startWorld());
  const text = `Boats wait. ${MOON}\n\n${CITED}`;
  async function after(comment: string, quote: string) {
    const passage = { from: text.indexOf(quote), to: text.indexOf(quote) + quote.length, text: quote };
    return (await rules.revise(work, { title: 'Sea', text, quotes: [] }, comment, quote ? passage : undefined)).text;
  }

  for (const comment of [
    'Please remove this.',
    'Can you remove this?',
    'delete it, please',
    'Get rid of this sentence',
    "Take this out. It's redundant.",
    'Remove "Boats wait."',
  ]) {
    expect(await after(comment, 'Boats wait.')).toBe(`${MOON}\n\n${CITED}`);
  }
  expect(await after('Remove this', `Boats wait. ${MOON}`)).toBe('');
  expect(await after('Remove this', 'hardest')).toContain('pulls on the');
  expect(await after('Could you make this shorter?', `Boats wait. ${MOON}`)).toBe(`Boats wait.\n\n${CITED}`);
  expect(await after('Too long', '')).toBe(`Boats wait.\n\n${CITED}`);
  expect(await after('Replace with "leave"', 'wait')).toContain('Boats leave. The Moon');
  expect(await after('Could you change "wait" to "leave", please?', '')).toContain('Boats leave. The Moon');
  expect(await after('Explain what a bore is', 'bulge')).toMatch(/estuary.*docs\/notes\.txt/s);
  for (const comment of [
    "Don't remove this",
    'Remove the comma',
    'Add a full stop here',
    'Is this true?',
    'Could you make this shorter?',
    'Source?',
    'Explain quasars',
    'Do not delete this',
    'Remove this? No, keep it.',
    'Delete this. Just kidding.',
    'Remove this; but only if the Moon stays',
    'Why would you remove this?',
    'Should we remove this?',
    'Remove this word',
    'Remove this paragraph',
    'Remove "oat"',
    'Drop it',
    'Replace with "Ships" or "Yachts"',
    'Replace with "Ships", not "Yachts"',
    'Replace "Moon" with "Sun"',
    'Never replace this with "Ships"',
    'What about the estuary?',
    'What is wrong with the dough?',
    'More on bores is not needed',
    "Don't explain bores",
    'What is the range?',
    'Explain surfers',
  ]) {
    expect(await after(comment, 'Boats wait.'), comment).toBe(text);
  }
  expect(await after('Remove this', '')).toBe(text);
  for (const comment of ['Too long? I think not.', 'Shorten this, but keep the end', 'Not too long'])
    expect(await after(comment, `Boats wait. ${MOON}`), comment).toBe(text);
  expect(await after('Too long', 'Boats wait. The Moon')).toBe(text);
});

test('a passage without a citation gets the source that has its words', async () => {
  const { work } = await tideArticle(await startWorld());
  const passage = { from: 0, to: MOON.length, text: MOON };
  const { text } = await rules.revise(work, { title: 'Sea', text: MOON, quotes: [] }, 'Source?', passage);
  expect(text).toBe(`${MOON}\n\n${CITED}`);
});

test.each([
  ['a no-break space', '##\u00a0Neap tides'],
  ['colour codes', '\x1b[32m## Neap tides\x1b[0m'],
  ['a joined emoji', '## Neap tides 👨‍🔬'],
])('a heading with %s is read as a plain one', (_, heading) => {
  expect(readChapters('a.md', `# Tides\n\n${heading}\n\n${MOON}\n`).at(-1)?.headings).toEqual(['Tides', 'Neap tides']);
});

test('a passage neither leads in to nor leans on something that is left out', () => {
  const text = [
    'Tides have many names. Some of them are:',
    '- [Ebb](ebb.md)\n- [Flood](flood.md)',
    '!!! note',
    '    Tides are never quite on time.',
    'Here is the code for a prediction:',
    '```rust\n{{#include ../tide.rs}}\n```',
    'This will print the height of the tide.',
    MOON,
    'However, the Sun pulls on it too.',
  ].join('\n\n');
  expect(readChapters('a.md', text)[0]?.passages.map(({ markdown }) => markdown)).toEqual([
    'Tides have many names.',
    `${MOON}\n\nHowever, the Sun pulls on it too.`,
  ]);
});

test('front matter gives the title, and moves no line', () => {
  const text = `---\ntitle: "Tides"\ndraft: true\n---\n\n${MOON}\n`;
  expect(titlesOf([{ path: 'a.md', text }])).toEqual(['Tides']);
  expect(readChapters('a.md', text).at(-1)?.passages).toMatchObject([{ markdown: MOON, line: 6 }]);
});

test("a table of links to the folder's other files is not material", () => {
  for (const start of ['|', '| Guide |']) {
    const rows = ['causes', 'bores'].map((name) => `${start} [Tides](${name}.md) | All about the ${name} of tides |`);
    const text = `${start} Page | Covers |\n${start.replace('Guide', '---')} --- | --- |\n${rows.join('\n')}\n`;
    expect(readChapters('a.md', text).flatMap(({ passages }) => passages)).toEqual([]);
  }
});
