import { describe, expect, test } from 'vitest';
import { formatOf } from '../../../shared/merge/format.js';
import { patchOf } from '../../../shared/merge/patch.js';
import { merge } from '../../support/merging.js';

const DOSE = 'Dose: 10 mg\nTake with food.';
const LOWER = 'Dose: 5 mg\nTake with food.';

describe('an edit follows its section', () => {
  test.each([
    ['marked headings', (title: string) => `## ${title}`],
    ['closed headings', (title: string) => `  ## ${title} ##`],
    ['underlined headings', (title: string) => `${title}\n---`],
    ['doubly underlined headings', (title: string) => `${title}\n======`],
    ['HTML headings', (title: string) => `<h2>${title}</h2>`],
    ['bold lines', (title: string) => `**${title}**`],
  ])('when a rewrite swaps two with equal lines, under %s', (_, heading) => {
    const text = (...sections: string[][]) =>
      sections.map(([title = '', body]) => `${heading(title)}\n${body}`).join('\n\n');
    const base = text(['Adults', DOSE], ['Children', DOSE]);
    const [edited, swapped] = [text(['Adults', DOSE], ['Children', LOWER]), text(['Children', DOSE], ['Adults', DOSE])];
    const expected = { text: text(['Children', LOWER], ['Adults', DOSE]), conflicts: [] };
    expect([merge(base, edited, swapped), merge(base, swapped, edited)]).toEqual([expected, expected]);
  });
});

describe('prose', () => {
  // biome-ignore format: one scenario a line
  test.each([
    ['an item at the end of a section that moved', '## Safe\n- Rice\n- Oats\n- Corn\n\n## Never eat\n- Peanuts\n- Shrimp', '## Safe\n- Rice\n- Oats\n- Corn\n\n## Never eat\n- Peanuts\n- Shrimp\n- Sesame', '## Never eat\n- Peanuts\n- Shrimp\n\n## Safe\n- Rice\n- Oats\n- Corn', '## Never eat\n- Peanuts\n- Shrimp\n- Sesame\n\n## Safe\n- Rice\n- Oats\n- Corn'],
    ['two new sections with an equal line', '# v1', '# v3\n- Fix login\n- Add maps\n# v1', '# v2\n- Fix login\n# v1', '# v3\n- Fix login\n- Add maps\n# v2\n- Fix login\n# v1'],
    ['rows of which both added one', '| x |\n|---|\n| 0 |', '| x |\n|---|\n| 0 |\n| A |\n| B |', '| x |\n|---|\n| 0 |\n| A |\n| C |', '| x |\n|---|\n| 0 |\n| A |\n| B |\n| C |'],
    ['rows without outer bars', 'x | y\n--|--\n0 | 0', 'x | y\n--|--\n0 | 0\nB | 1\nA | 1', 'x | y\n--|--\n0 | 0\nA | 1\nC | 1', 'x | y\n--|--\n0 | 0\nB | 1\nA | 1\nC | 1'],
    ['an item that both added in different places', '- a\n- b\n- c', '- tea\n- a\n- b\n- c', '- a\n- b\n- c\n- tea\n- jam', '- tea\n- a\n- b\n- c\n- jam'],
    ['items around one that both added', '- a', '- a\n- m1\n- same\n- m2', '- a\n- y1\n- same\n- y2', '- a\n- m1\n- same\n- m2\n- y1\n- y2'],
    ['the first items under a heading', '## H\n\n', '## H\n\n- a\n', '## H\n\n- b\n', '## H\n\n- a\n- b\n'],
    ['first items of several sentences, above a paragraph', 'To do:\n\nEnd.', 'To do:\n\n- Eat. Then rest.\n\nEnd.', 'To do:\n\n- b\n- c\n\nEnd.', 'To do:\n\n- Eat. Then rest.\n- b\n- c\n\nEnd.'],
    ['first items, of which some are set apart', '## H\n', '## H\n\n- a\n\n- b\n', '## H\n\n- c\n', '## H\n\n- a\n\n- b\n\n- c\n'],
    ['the first items of two kinds of list', '## H\n', '## H\n\n1. a\n', '## H\n\n- b\n', '## H\n\n1. a\n\n- b\n'],
    ['paragraphs that end alike', 'Start.', 'Start.\n\nTides rise. Thanks.', 'Start.\n\nBoats wait. Thanks.', 'Start.\n\nTides rise. Thanks.\n\nBoats wait. Thanks.'],
    ['paragraphs that begin alike', 'Start.', 'Start.\n\nNote. Tides rise.', 'Start.\n\nNote. Boats wait.', 'Start.\n\nNote. Tides rise. Boats wait.'],
    ['one new section from both', '## A\nOne.\n', '## A\nOne.\n\n## News\n- tea\n', '## A\nOne.\n\n## News\n- jam\n', '## A\nOne.\n\n## News\n- tea\n- jam\n'],
    ['a sentence and a section at the end', '## A\nOne.', '## A\nOne.\n\n## B\nTwo.', '## A\nOne. More.', '## A\nOne. More.\n\n## B\nTwo.'],
    ['a section and a subsection at the end', '## A\nOne.', '## A\nOne.\n\n## B\nTwo.', '## A\nOne.\n\n### Sub\nThree.', '## A\nOne.\n\n### Sub\nThree.\n\n## B\nTwo.'],
    ['an item and an inner item at the end', '- a\n  - x', '- a\n  - x\n- b', '- a\n  - x\n  - y', '- a\n  - x\n  - y\n- b'],
    ['inner and outer items from both', '- a', '- a\n  - x\n- b', '- a\n  - y\n- c', '- a\n  - x\n  - y\n- b\n- c'],
    ['an inner item under an edited one', '- Feed dogs\n- Wash', '- Feed the dogs\n- Wash', '- Feed dogs\n  - Twice\n- Wash', '- Feed the dogs\n  - Twice\n- Wash'],
    ['an edit under a renamed heading', `## Adults\n${DOSE}\n\n## Children\n${DOSE}`, `## Adults\n${DOSE}\n\n## Children\n${LOWER}`, `## Adults\n${DOSE}\n\n## Kids\n${DOSE}`, `## Adults\n${DOSE}\n\n## Kids\n${LOWER}`],
    ['an edit in a section that was renamed and moved', '## Cats\nThey purr all day.\n\n## Dogs\nThey bark at night.', '## Cats\nThey purr all day.\n\n## Dogs\nThey bark at night. Walk them.', '## Hounds\nThey bark at night.\n\n## Cats\nThey purr all day.', '## Hounds\nThey bark at night. Walk them.\n\n## Cats\nThey purr all day.'],
    ['an edit in a section that went under another', '# A\n## X\nGulls cry.\n# B\nTwo.', '# A\n## X\nGulls sing.\n# B\nTwo.', '# A\n# B\nTwo.\n## X\nGulls cry.', '# A\n# B\nTwo.\n## X\nGulls sing.'],
    ['an addition before a removed section', '## Cats\nThey purr.\n\n## Dogs\nThey bark.', '## Cats\nThey purr.', '## Cats\nThey purr. They nap.\n\n## Dogs\nThey bark.', '## Cats\nThey purr. They nap.'],
    ['a new section under a new title', '## A\nOne.', '## A\nOne.\n\n## B\nTwo.', '# Title\n\n## A\nOne.', '# Title\n\n## A\nOne.\n\n## B\nTwo.'],
    ['a comment in a fence', '## A\n```sh\n# one\na\n\n# two\nb\n```', '## A\n```sh\n# one\nA\n\n# two\nb\n```', '## A\n```sh\n# one\na\n\n# two\nB\n```', '## A\n```sh\n# one\nA\n\n# two\nB\n```'],
    ['keys of front matter', '---\na: 1\nb: 1\nc: 1\n---\nText.', '---\na: 2\nb: 1\nc: 1\n---\nText.', '---\na: 1\nb: 1\nc: 2\n---\nText.', '---\na: 2\nb: 1\nc: 2\n---\nText.'],
    ['cells of one row', '| Tea | 1 | 1 |', '| Tea | 2 | 1 |', '| Tea | 1 | 3 |', '| Tea | 2 | 3 |'],
    ['an edit of a renumbered item', '1. Mix well.\n2. Bake it.', '1. Mix well.\n2. Bake it slowly.', '1. Weigh.\n2. Mix well.\n3. Bake it.', '1. Weigh.\n2. Mix well.\n3. Bake it slowly.'],
    ['an edit of a sentence that was wrapped anew', 'The tide rises\nat dawn.', 'The tide\nrises at dawn.', 'The tide rises\nat dusk.', 'The tide rises\nat dusk.'],
    ['an edit beside new quotation marks', 'It is "high" at dawn.', 'It is “high” at dawn.', 'It is "high" at dusk.', 'It is “high” at dusk.'],
    ['swapped sections in Chinese', '## 成人\n剂量十毫克。随餐服用。\n\n## 儿童\n剂量十毫克。随餐服用。', '## 成人\n剂量十毫克。随餐服用。\n\n## 儿童\n剂量五毫克。随餐服用。', '## 儿童\n剂量十毫克。随餐服用。\n\n## 成人\n剂量十毫克。饭后服用。', '## 儿童\n剂量五毫克。随餐服用。\n\n## 成人\n剂量十毫克。饭后服用。'],
    ['additions in Japanese', '潮が満ちる。', '潮が満ちる。船は待つ。', '潮が満ちる。鳥が鳴く。', '潮が満ちる。船は待つ。鳥が鳴く。'],
    ['sentences that differ in their figures', 'Log.', 'Log.\nAgent 1 has added its line to the shared file.', 'Log.\nAgent 2 has added its line to the shared file.', 'Log.\nAgent 1 has added its line to the shared file.\nAgent 2 has added its line to the shared file.'],
  ])('both sides land: %s', (_, base, current, proposed, text) => {
    expect(merge(base, current, proposed)).toEqual({ text, conflicts: [] });
  });

  // biome-ignore format: one scenario a line
  test.each([
    ['a sentence in a removed section', '## Cats\nThey purr.\n\n## Dogs\nThey bark. They dig.', '## Cats\nThey purr.', '## Cats\nThey purr.\n\n## Dogs\nThey bark. They run. They dig.'],
    ['a paragraph at the end of a removed section', '## Cats\nThey purr.\n\n## Dogs\nThey bark.', '## Cats\nThey purr.', '## Cats\nThey purr.\n\n## Dogs\nThey bark.\n\nThey run.'],
    ['a subsection of a removed section', '## Cats\nThey purr.\n\n## Dogs\nThey bark.', '## Cats\nThey purr.', '## Cats\nThey purr.\n\n## Dogs\nThey bark.\n\n### Puppies\nThey chew.'],
    ['an edit in a subsection of a removed section', '## Cats\nA.\n\n## Dogs\nB.\n\n### Pups\nThey chew.', '## Cats\nA.', '## Cats\nA.\n\n## Dogs\nB.\n\n### Pups\nThey chew shoes.'],
    ['an item in a removed item', '- Cats\n- Dogs\n  - Bark', '- Cats', '- Cats\n- Dogs\n  - Bark\n  - Dig'],
    ['a sentence in a removed paragraph', 'Cats purr.\n\nDogs bark.', 'Cats purr.', 'Cats purr.\n\nDogs bark. They dig.'],
    ['an edit that a new heading would take in', '## Safe\n- Rice\n- Nuts', '## Safe\n- Rice\n## Never\n- Nuts', '## Safe\n- Rice\n- Roasted nuts'],
    ['an item that a new item would take in', '- Safe\n  - Rice\n  - Nuts', '- Safe\n  - Rice\n- Never\n  - Nuts', '- Safe\n  - Rice\n  - Nuts\n  - Oats'],
    ['a row and a new column', '| a |\n|---|\n| 1 |', '| a | b |\n|---|---|\n| 1 | 2 |', '| a |\n|---|\n| 1 |\n| 3 |'],
    ['a row and swapped columns', '| min | max |\n|---|---|\n| 1 | 9 |', '| max | min |\n|---|---|\n| 9 | 1 |', '| min | max |\n|---|---|\n| 1 | 9 |\n| 2 | 8 |'],
    ['adjacent lines of a fence', '```\na = 1\nb = 1\n```', '```\na = 2\nb = 1\n```', '```\na = 1\nb = 2\n```'],
    ['two wordings of one new sentence', 'Start.', 'Start. The library decodes each response to text whenever it can.', 'Start. The library decodes every response to text whenever it can.'],
    ['a sentence folded into one that the other edited', 'Gulls cry loudly.\n\nStop.\n\nThe boats wait in the old harbour.', 'Stop.\n\nThe boats wait in the old harbour while gulls cry loudly.', 'Gulls cry loudly.\n\nStop.\n\nThe boats sink in the old harbour.'],
    ['a paragraph among those that were commented out', 'Intro.\n\nOld one.\n\nOld two.\n\nEnd.', 'Intro.\n\n<!--\nOld one.\n\nOld two.\n-->\n\nEnd.', 'Intro.\n\nOld one.\n\nWarning.\n\nOld two.\n\nEnd.'],
    ['one footnote label with two meanings', 'Tides rise.\n\nBoats wait.\n\nEnd.', 'Tides rise[^1].\n\nBoats wait.\n\nEnd.\n\n[^1]: Smith.', 'Tides rise.\n\nBoats wait[^1].\n\nEnd.\n\n[^1]: Jones.'],
    ['an edit in one of two equal sections that were renamed and swapped', `## Adults\n${DOSE}\n\n## Children\n${DOSE}`, `## Adults\n${DOSE}\n\n## Children\n${LOWER}`, `## Kids\n${DOSE}\n\n## Grown-ups\n${DOSE}`],
    ['a paragraph within a removed passage', '<details>\n\nPurr.\n\nHiss.\n\n</details>\n\nEnd.', 'End.', '<details>\n\nPurr.\n\nNap.\n\nHiss.\n\n</details>\n\nEnd.'],
    ['an item among those that were indented anew', '- A\n  - x\n  - y', '- A\n    - x\n    - y', '- A\n  - x\n  - n\n  - y'],
    ['an item of a list that became a table', '- Adult: 10\n- Child: 5', '| Who | Dose |\n|---|---|\n| Adult | 10 |\n| Child | 5 |', '- Adult: 10\n- Child: 5\n- Baby: 1'],
    ['one new sentence in two paragraphs', 'Adults take two.\n\nChildren take one.', 'Adults take two. Eat first.\n\nChildren take one.', 'Adults take two.\n\nChildren take one. Eat first.'],
    ['two series of releases', '## 1.0\nFirst.', '## 3.0\nD.\n\n## 1.1\nB.\n\n## 1.0\nFirst.', '## 2.0\nC.\n\n## 1.0\nFirst.'],
  ])('whoever comes second is told, and the text stays: %s', (_, base, one, other) => {
    for (const [current, proposed] of [[one, other], [other, one]] as const) {
      const { text, conflicts } = merge(base, current, proposed);
      expect([text, conflicts.length > 0]).toEqual([current, true]);
    }
  });

  // biome-ignore format: one scenario a line
  test.each([
    ['list items', '- Adults\n  - Dose: 10 mg', '- Children\n  - Dose: 10 mg', '\n'],
    ['paragraphs', 'This is for adults. Take 10 mg.', 'This is for children. Take 10 mg.', '\n\n'],
    ['lists that a line introduces', 'Adults:\n\n- 10 mg', 'Children:\n\n- 10 mg', '\n\n'],
    ['headings in quotations', '> ## Adults\n>\n> Take 10 mg.', '> ## Children\n>\n> Take 10 mg.', '\n\n'],
    ['runs of paragraphs under a label', 'ADULTS\n\nTake 10 mg.\n\nEat first.', 'CHILDREN\n\nTake 10 mg.\n\nEat first.', '\n\n'],
    ['paragraphs that are named at their end', 'Take 10 mg. This is for adults.', 'Take 10 mg. This is for children.', '\n\n'],
    ['tables', '| Adults |\n|---|\n| 10 mg |', '| Children |\n|---|\n| 10 mg |', '\n\n'],
  ])('an edit never falls on the equal line when %s change places', (_, adults, children, between) => {
    for (const [edited, other] of [[adults, children], [children, adults]] as const) {
      const lowered = edited.replace('10', '5');
      const base = adults + between + children;
      const { text } = merge(base, base.replace(edited, lowered), children + between + adults);
      expect(text.split(lowered).join('').trim()).toBe(other);
    }
  });

  test('a sentence that was added to a section is not taken for part of the one that replaced it', () => {
    const [cats, dogs, birds] = ['## Cats\nThey purr.', '\n\n## Dogs\nThey bark.', '\n\n## Birds\nThey sing.'];
    const walked = `${dogs}\n\nWalk them.`;
    expect(merge(cats + dogs, cats + birds, cats + walked)).toEqual({
      text: cats + birds,
      conflicts: [{ base: dogs.trim(), current: '', proposed: walked.trim() }],
    });
    expect(merge(cats + dogs, cats + walked, cats + birds)).toEqual({
      text: cats + birds + walked,
      conflicts: [{ base: dogs.trim(), current: walked.trim(), proposed: '' }],
    });
  });

  const similar = (...names: string[]) =>
    names.map((name) => `Wave${name} rises with tide${name} over bank${name}.`).join('\n\n');

  test('a paragraph that moved is not taken for the old wording of the similar one in its place', () => {
    expect(merge(similar('a', 'b', 'c', 'd'), similar('a', 'c', 'd'), similar('a', 'n', 'c', 'd', 'b')).text).toBe(
      similar('a', 'n', 'c', 'd'),
    );
  });

  test('a patch edits a paragraph, and does not spread it over a similar new one', () => {
    const after = similar('a', 'n', 'b', 'c').replace('tideb', 'surf');
    const { edits } = patchOf(similar('a', 'b', 'c'), after);
    expect(edits.map(({ remove, insert }) => [remove, insert.trim()])).toEqual([
      [0, similar('n')],
      [5, 'surf'],
    ]);
  });

  test('a conflict holds the whole of a removed item, so that accepting it puts nothing under another', () => {
    const [base, removed, added] = ['- B\n  - y', '', '- B\n  - y\n  - z'];
    const list = (item: string) => ['- A\n  - x', item, '- C'].filter(Boolean).join('\n');
    expect(merge(list(base), list(removed), list(added)).conflicts).toEqual([
      { base, current: removed, proposed: added },
    ]);
    expect(merge(list(base), list(added), list(removed)).conflicts).toEqual([
      { base, current: added, proposed: removed },
    ]);
  });

  test('a conflict shows the present place of lines that came under a new heading', () => {
    const [base, released] = ['## Next\n- Fix A\n- Fix B', '## Next\n## 1.1\n- Fix A\n- Fix B'];
    const old = '\n## 1.0\n- First';
    expect(merge(base + old, released + old, `${base}\n- Fix C${old}`).conflicts).toEqual([
      { base, current: released, proposed: `${base}\n- Fix C` },
    ]);
  });

  test('an equal section does not take the changes of the renamed one whose place it took', () => {
    const text = (...titles: string[]) => titles.map((title) => `## ${title}\n- Eat.`).join('\n\n');
    const base = text('Adults', 'Children');
    expect(merge(base, `${base}\n- Half dose.`, text('Young children', 'Adults', 'Owls')).text).toContain(
      'hildren\n- Eat.\n- Half dose.',
    );
  });

  test('a new paragraph stays after the one that it followed, or is a conflict, when paragraphs change places', () => {
    const [linux, windows] = ['On Linux:\n\n```\napt\n```', 'On Windows:\n\n```\nwinget\n```'];
    const [base, swapped] = [`${linux}\n\n${windows}`, `${windows}\n\n${linux}`];
    for (const block of [linux, windows]) {
      const added = base.replace(block, `${block}\n\nThen reboot.`);
      for (const [current, proposed] of [
        [added, swapped],
        [swapped, added],
      ] as const) {
        const { text, conflicts } = merge(base, current, proposed);
        expect(text).toBe(conflicts.length > 0 ? current : swapped.replace(block, `${block}\n\nThen reboot.`));
      }
    }
  });

  test('when both sides move one section to different places, the edits still land', () => {
    const text = (order: string, last = 'Dd.') =>
      [...order].map((name) => `## ${name}\n${name === 'D' ? last : 'Same.'}`).join('\n\n');
    const merged = merge(text('ABCDE'), text('BCADE'), text('BCDEA', 'Dd more.'));
    expect(merged.text).toBe(text('BCADE', 'Dd more.'));
    expect(merged.conflicts).toMatchObject([{ proposed: expect.stringMatching(/## E.*## A/s) }]);
  });

  test('a patch that swaps two sections moves one whole, and keeps no equal line under the other heading', () => {
    const [adults, children] = [`## Adults\n${DOSE}`, `## Children\n${DOSE}`];
    const [before, after] = [`${adults}\n\n${children}`, `${children}\n\n${adults}`];
    const { moves } = patchOf(before, after);
    expect(moves.map(({ from, length }) => before.slice(from, from + length))).toEqual([
      expect.toBeOneOf([adults, children]),
    ]);
  });
});

describe('code', () => {
  const service = (name: string, open = false) => `${name}:\n  replicas: 1\n  public: ${open}\n`;
  const resource = (name: string, open = false) =>
    `---\nkind: Service\nmetadata:\n  name: ${name}\n${service('spec', open)}`;
  const fn = (name: string, more = '') => `function ${name}() {\n  start();\n${more}  stop();\n}\n`;

  // biome-ignore format: one scenario a line
  test.each([
    ['keys at the end of an object', '{\n  "a": 1\n}', '{\n  "a": 1,\n  "b": 2\n}', '{\n  "a": 1,\n  "c": 3\n}'],
    ['one key with two values', 'name: api\nimage: v1\n', 'name: api\nimage: v1\ntimeout: 5\n', 'name: api\nimage: v1\ntimeout: 60\n'],
    ['one key in two places', 'name: api\nimage: v1\n', 'timeout: 5\nname: api\nimage: v1\n', 'name: api\nimage: v1\ntimeout: 60\n'],
    ['a line in a body that was wrapped', 'def f():\n    a()\n    b()\n', 'def f():\n    a()\n    c()\n    b()\n', 'def f():\n    with lock:\n        a()\n        b()\n'],
    ['one declaration twice', '// old\nrun()\n', '// old\nlet n = 1;\nrun()\n', 'let n = 1;\nrun()\n'],
    ['an edit that a new key would take in', 'web:\n  a: 1\n  b: 1\n  c: 1\n', 'web:\n  a: 1\n  b: 1\n  c: 2\n', 'web:\n  a: 1\ndb:\n  b: 1\n  c: 1\n'],
    ['an edit that a new table would take in', '[web]\na = 1\nb = 1\nc = 1\n', '[web]\na = 1\nb = 1\nc = 2\n', '[web]\na = 1\n[db]\nb = 1\nc = 1\n'],
    ['one clash among other changes', 'a\nb\nc\nd\ne\n', 'A\nb\nc\nd\ne\n', 'x\nb\nc\nd\nE\n'],
  ])('nothing lands: %s', (_, base, one, other) => {
    for (const [current, proposed] of [[one, other], [other, one]] as const) {
      const { text, conflicts } = merge(base, current, proposed, 'code');
      expect([text, conflicts.length > 0]).toEqual([current, true]);
    }
  });

  test.each([
    ['keys', [service('web'), service('db')], [service('web', true), service('db', true)]],
    ['YAML documents', [resource('web'), resource('db')], [resource('web', true), resource('db', true)]],
    ['functions', [fn('a'), fn('b')], [fn('a', '  log();\n'), fn('b', '  log();\n')]],
  ])(
    'an edit stays in its own of two %s that change places, or nothing lands',
    (_, [a = '', b = ''], [a2 = '', b2 = '']) => {
      for (const [current, right] of [
        [a2 + b, b + a2],
        [a + b2, b2 + a],
      ] as const) {
        const { text, conflicts } = merge(a + b, current, b + a, 'code');
        expect(text).toBe(conflicts.length > 0 ? current : right);
      }
    },
  );

  // biome-ignore format: one scenario a line
  test.each([
    ['lines apart', 'a\nb\nc\n', 'A\nb\nc\n', 'a\nb\nC\n', 'A\nb\nC\n'],
    ['the same change', 'a\nb\nc\n', 'A\nb\nc\n', 'A\nb\nC\n', 'A\nb\nC\n'],
    ['an edit in a renamed function', fn('a'), fn('a', '  log();\n'), fn('b'), fn('b', '  log();\n')],
    ['one key under different keys', service('web') + service('db'), `${service('web')}  port: 1\n${service('db')}`, `${service('web') + service('db')}  port: 2\n`, `${service('web')}  port: 1\n${service('db')}  port: 2\n`],
  ])('both sides land: %s', (_, base, current, proposed, text) => {
    expect(merge(base, current, proposed, 'code')).toEqual({ text, conflicts: [] });
  });

  test('the format follows from a name', () => {
    const names = [
      'src/app.TS',
      'a.json',
      'ci.yml',
      'Makefile',
      '.gitignore',
      'notes.md',
      'a.txt',
      'plan',
      'v1.2/notes',
    ];
    expect(names.map(formatOf).join()).toBe('code,code,code,code,code,prose,prose,prose,prose');
  });
});
