import fc from 'fast-check';
import { expect, test } from 'vitest';
import { type MarkdownSection, parseMarkdown, printMarkdown } from '../../../../shared/features/article/markdown.js';

const seeded = { seed: 7, numRuns: 500 };

// biome-ignore format: a vocabulary
const lines = [
  '', '', '', ' ', '\t', 'text', 'text  ', '    code', '# One', '## Two ##', '  ### *Three*  ', '#', '#no', '## [a]', '===',
  '---', '+++', 'title: x', '```', '~~~~', '> # Quoted', '- # Listed', '- item', '  more', '<div>', '<!--', '-->', '<pre>',
  '[a]: /url', '\ufeff# Marked', '\u00a0', '# 😀 \\#', 'nul\0',
];
const textOf = (from: string[]) => fc.array(fc.constantFrom(...from), { maxLength: 14 }).map((all) => all.join('\n'));
const outline = (sections: MarkdownSection[]) => sections.map(({ title, level }) => [level, title]);

function edited(text: string, change: (sections: MarkdownSection[]) => MarkdownSection[]): string {
  const { preamble, sections } = parseMarkdown(text);
  return printMarkdown({ preamble, sections: change(sections) });
}

test('any text comes back as it was, with its layouts stored as JSON', () => {
  fc.assert(
    fc.property(textOf(lines), (text) => printMarkdown(JSON.parse(JSON.stringify(parseMarkdown(text)))) === text),
    seeded,
  );
});

test('only top-level headings start sections, and bodies have no blank lines around them', () => {
  const preamble = '---\n# comment\nkey: value\n---\nBefore.\n\n';
  const body = '    code\n\n```\n# fenced\n```\n> # quoted\n\n- # listed';
  expect(parseMarkdown(`${preamble}A *b*\nc\n===\n\n\n${body}\n\n## \`x\` ##\n#`)).toMatchObject({
    preamble,
    title: 'A b c',
    sections: [
      { title: 'A b c', level: 1, body },
      { title: 'x', level: 2, body: '' },
      { title: '', level: 1, body: '' },
    ],
  });
});

test.each([
  ['---\ntitle: Tides # draft\n---\n# Other', 'Tides'],
  ['---\ntitle: "Tides: \\"why\\""\n---', 'Tides: "why"'],
  ['---\ntitle: >-\n  Long\n  tides\nx: 1\n---', 'Long tides'],
  ["+++\ntitle = 'Tides'\n+++\n", 'Tides'],
  ['---\nseo:\n  title: Nested\n---\n## Two\n# Tides [![badge](a)](b)', 'Tides'],
  ['---\n\n# Tides\n\nText.\n\n---\n', 'Tides'],
  ['## Two', undefined],
])('the title of %j is %j', (text, title) => {
  expect(parseMarkdown(text).title).toBe(title);
});

test('edited sections print tidily and keep their style', () => {
  const all = (change: Partial<MarkdownSection>) => (sections: MarkdownSection[]) =>
    sections.map((section) => ({ ...section, ...change }));
  expect(edited('# A\n## B\n', all({ body: '\nText.\n\n' }))).toBe('# A\n\nText.\n\n## B\n\nText.\n');
  expect(edited('A\n=\n\n## B ##\n', all({ title: 'New' }))).toBe('New\n===\n\n## New ##\n');
  expect(edited('[A](b)\n===\n', all({ level: 3 }))).toBe('### [A](b)\n');
  expect(edited('# A\n\na\n# B\n\nb', (sections) => sections.toReversed())).toBe('# B\n\nb\n\n# A\n\na\n');
  expect(edited('# A\n\n```js\ncode', (sections) => [...sections, { title: 'C #', level: 2, body: '' }])).toBe(
    '# A\n\n```js\ncode\n```\n\n## C \\#\n',
  );
});

test('a tampered layout adds nothing to the text', () => {
  const heading = { source: '# A\n\nSmuggled', title: 'A', level: 1 };
  for (const layout of [{ heading }, { below: '\nSmuggled\n' }, { end: 7 }, 'text', null]) {
    const sections = JSON.parse(JSON.stringify([{ title: 'A', level: 1, body: 'Text.', layout }]));
    expect(printMarkdown({ preamble: '', sections })).toBe('# A\n\nText.\n');
  }
});

test('after any edits the outline parses back the same', () => {
  const signs = fc.constantFrom(...'a1 #*_`[]()<>!\\&;-=+.~:', '&amp;', '[a]', '<b>');
  const edit = fc.record(
    {
      title: fc.string({ unit: signs }).map((title) => title.trim()),
      level: fc.integer({ min: 1, max: 6 }),
      body: textOf(lines).filter((body) => parseMarkdown(`\n${body}`).sections.length === 0),
    },
    { requiredKeys: [] },
  );
  fc.assert(
    fc.property(textOf(lines), fc.array(fc.tuple(fc.nat(4), edit), { maxLength: 5 }), (text, plan) => {
      const doc = parseMarkdown(text);
      const sections = plan.map(([i, change]) => ({ title: 'New', level: 2, body: '', ...doc.sections[i], ...change }));
      expect(outline(parseMarkdown(printMarkdown({ ...doc, sections })).sections)).toEqual(outline(sections));
    }),
    seeded,
  );
});
