import fc from 'fast-check';
import { expect, test } from 'vitest';
import { type DraftTask, type OtherDraft, ruleBasedSkills, type Source } from '../../../client/demo/skills/index.js';
import { tideSources, TIDE_TOPIC as topic } from '../../support/tide-sources.js';

const skills = ruleBasedSkills(tideSources);
const MOON = 'The Moon pulls hardest on the water nearest to it, which raises a bulge.';
const CITED = '*Source: `moon.md`*';
const task: DraftTask = { topic, title: 'Moon', description: '', snippets: [{ source: 'moon.md', content: MOON }] };

/** Reviews and revises until no fault is left, checking each quote on the way. */
async function polish(first: string, others: OtherDraft[] = [], section = task, team = skills) {
  const comments: string[] = [];
  let draft = first;
  for (let round = 0; round < 5; round++) {
    const threads = await team.review({ ...section, draft, others });
    if (threads.length === 0) return { draft, comments };
    for (const { quote } of threads) expect(draft.split(quote)).toHaveLength(2);
    comments.push(...threads.map((thread) => thread.comment));
    draft = (await team.revise({ ...section, draft, threads })).text;
  }
  throw new Error(`No end to the faults of: ${first}`);
}

async function write(sources: Source[], topic: string): Promise<OtherDraft[]> {
  const team = ruleBasedSkills(sources);
  const outline = await team.plan({ topic });
  const sections: OtherDraft[] = [];
  for (const { title, description } of outline) {
    const section = { topic, title, description, snippets: await team.research({ topic, outline, title }) };
    let first = '';
    for await (const token of team.draft(section)) first += token;
    sections.push({ title, draft: (await polish(first, sections, section, team)).draft, earlier: true });
  }
  return sections;
}

async function comment(draft: string, quote: string, comment: string) {
  const { text, replies } = await skills.revise({ ...task, draft, threads: [{ quote, comment }] });
  return { text, addressed: replies[0]?.addressed };
}

test('the outline opens with the introduction and keeps to the topic', async () => {
  expect((await skills.plan({ topic })).map((section) => section.title)).toEqual([
    'Tides',
    'What causes tides',
    'Spring and neap tides',
    'Predicting tides',
    'Tides in estuaries',
  ]);
});

test('the article cites its sources, keeps examples and has no clutter', async () => {
  const sections = await write(tideSources, topic);
  const article = sections.map((section) => section.draft).join('\n\n');
  for (const { draft } of sections) expect(draft).toMatch(/\*Source: `.+`\*$/);
  expect(article).toContain('[almanac](https://example.com/almanac) and our notes both');
  expect(article).toContain("call:\n\n```js\npredict('Dover', '12:00');\n```");
  expect(article).not.toMatch(/badge|banner|MIT|#causes\)|calendar|dough/);
  expect(await write(tideSources.toReversed(), topic)).toEqual(sections);
});

test('sections that a person planned alike still share no passage', async () => {
  const outline = ['The Moon', 'Moon and Sun', 'Knitting'].map((title) => ({ title, description: '', queries: [] }));
  const found = await Promise.all(outline.map(({ title }) => skills.research({ topic, outline, title })));
  expect(found.map((snippets) => snippets.map((snippet) => snippet.source))).toEqual([
    ['README.md#1-what-causes-tides'],
    ['README.md#2-spring-and-neap-tides'],
    [],
  ]);
});

test('a topic that matches nothing gets suggestions, and empty sources an error', async () => {
  await expect(skills.plan({ topic: 'quantum chess' })).rejects.toThrow(/Nothing in the sources.*such as: .*dough/);
  await expect(ruleBasedSkills([{ path: 'a.md', text: '' }]).plan({ topic })).rejects.toThrow(/no prose/);
});

test.each([
  ['Gezeiten', 'Gezeiten', 'Die Gezeit entsteht durch die Anziehung des Mondes auf das Meer.'],
  ['приливов', 'Море', 'Приливы возникают из-за притяжения Луны и Солнца.'],
  ['潮汐的原因', '海洋', '潮汐是月球和太阳的引力造成的海水涨落现象。沿海地区每天有两次高潮。'],
])('sources in other languages answer the topic %s', async (topic, title, prose) => {
  const sections = await write([{ path: 'a.md', text: `# ${title}\n\n${prose}\n` }], topic);
  expect(sections).toMatchObject([{ title, draft: `${prose}\n\n*Source: \`a.md\`*` }]);
});

test('a repeated sentence goes, and only from the later place', async () => {
  expect((await polish(`${MOON} Boats wait. ${MOON}\n\n${CITED}`)).draft).toBe(`${MOON} Boats wait.\n\n${CITED}`);
  const draft = `Boats wait. ${MOON}\n\n${CITED}`;
  expect((await polish(draft, [{ title: 'Sea', draft: MOON, earlier: true }])).draft).toBe(`Boats wait.\n\n${CITED}`);
  expect((await polish(draft, [{ title: 'Sea', draft: MOON, earlier: false }])).draft).toBe(draft);
});

test('a dangling lead-in goes, and an over-long paragraph is cut between sentences', async () => {
  expect((await polish(`${MOON} It looks like this:\n\n${CITED}`)).draft).toBe(`${MOON}\n\n${CITED}`);
  const long = Array.from({ length: 40 }, (_, i) => `Gauge ${i} rose.`).join(' ');
  const { draft, comments } = await polish(`${long}\n\n${CITED}`);
  expect(comments).toEqual([expect.stringMatching(/^Too long/)]);
  expect(draft).toMatch(/^Gauge 0 rose\..*Gauge 35 rose\.\n\n/);
});

test('an uncited passage gets its source, or a mark when there is none', async () => {
  expect((await polish(MOON)).draft).toBe(`${MOON}\n\n${CITED}`);
  const typed = 'My grandmother always said that herons foretell a flood.';
  expect((await polish(`${typed}\n\n${MOON}\n\n${CITED}`)).draft).toContain(`${typed} *[citation needed]*`);
});

test("a person's comment is followed where rules can, and declined where they cannot", async () => {
  const draft = `Boats wait. ${MOON}\n\n${CITED}`;
  expect((await comment(draft, 'Boats wait. ', 'Please remove this.')).text).toBe(`${MOON}\n\n${CITED}`);
  expect((await comment(draft, 'wait', 'Replace with "leave"')).text).toContain('Boats leave. The Moon');
  expect((await comment(draft, 'bulge', 'Explain what a bore is')).text).toMatch(/estuary.*docs\/notes\.txt/s);
  expect(await comment(draft, 'Boats wait.', "Don't remove this")).toEqual({ text: draft, addressed: false });
  expect(await comment(draft, 'Ships', 'Remove this')).toEqual({ text: draft, addressed: false });
});

test('review and revision converge on any mix of blocks', async () => {
  const blocks = fc.constantFrom(
    MOON,
    `${MOON} ${MOON}`,
    `- ${MOON}\n- Boats wait.`,
    `| Fact |\n| --- |\n| ${MOON} |`,
    `> ${MOON}`,
    'It looks like this:',
    'Herons stand in the shallows at every one of these harbours:',
    '```\ncode\n```',
    'Gauges rose 🌊 high. '.repeat(40).trim(),
    CITED,
  );
  const property = fc.asyncProperty(fc.array(blocks, { minLength: 1, maxLength: 6 }), async (parts) => {
    expect((await polish(parts.join('\n\n'))).draft).not.toBe('');
  });
  await fc.assert(property, { seed: 7, numRuns: 400 });
});

test('an aborted call rejects', async () => {
  await expect(skills.plan({ topic }, { signal: AbortSignal.abort(new Error('stop')) })).rejects.toThrow('stop');
});

test.each([
  ['a no-break space', '##\u00a0Neap tides'],
  ['colour codes', '\x1b[32m## Neap tides\x1b[0m'],
  ['a joined emoji', '## Neap tides 👨‍🔬'],
])('a heading with %s is read as a plain one', async (_, heading) => {
  const text = `# Tides\n\n${MOON}\n\n${heading}\n\nAt right angles the pulls partly cancel, giving gentle tides.\n`;
  const outline = await ruleBasedSkills([{ path: 'a.md', text }]).plan({ topic });
  expect(outline.map(({ title }) => title)).toEqual(['Tides', 'Neap tides']);
});

test("a table of links to the folder's other files is not material", async () => {
  const rows = ['causes', 'ranges', 'bores', 'gauges'].map(
    (name) => `| [Tides](${name}.md) | All about the ${name} of tides |`,
  );
  const text = `# Tides\n\n${MOON}\n\n## Pages\n\n| Page | Covers |\n| --- | --- |\n${rows.join('\n')}\n`;
  expect(await ruleBasedSkills([{ path: 'a.md', text }]).plan({ topic })).toMatchObject([{ title: 'Tides' }]);
});

test('a long first draft loses a last paragraph that strays, unless a person wrote or asked for it', async () => {
  const gauges = (from: number) => Array.from({ length: 25 }, (_, i) => `Gauge ${from + i} rose.`).join(' ');
  const stray = 'Knead the dough. Then let it rest.';
  const snippets = [gauges(0), gauges(25), stray].map((content) => ({ source: 'a.md', content }));
  const body = `${gauges(0)}\n\n${gauges(25)}\n\n`;
  const draft = `${body}${stray}\n\n*Source: \`a.md\`*`;
  const first = { topic, title: 'Gauges', description: '', snippets, draft, others: [], isFirst: true };

  const threads = await skills.review(first);

  expect(threads).toEqual([{ quote: stray, comment: expect.stringMatching(/^Off topic/) }]);
  expect((await skills.revise({ ...first, threads })).text).toBe(`${body}*Source: \`a.md\`*`);
  expect(await skills.review({ ...first, isFirst: false })).toEqual([]);
  expect(await skills.review({ ...first, snippets: snippets.slice(0, 2) })).toEqual([]);
});
