import { create, real53 } from 'lib0/prng';
import { expect, test } from 'vitest';
import { patchOf } from '../../../shared/merge/patch.js';
import { apply, merge } from '../../support/merging.js';

// A model of a text is a tree of named containers and lines. Two writers change copies of it, and every line that they
// write holds a mark, which must be found in the container that it was written in.

const SEEDS = Number(process.env.COSLATE_MERGE_SEEDS ?? 100);

interface Box {
  id: string;
  title: string;
  lines: string[];
  boxes: Box[];
}

const NAMES = 'apple birch cedar delta ember fjord grove heron inlet jetty kelp larch marsh nettle otter'.split(' ');
const COMMON = ['dose ten', 'take with food', 'keep cool'];

const indented = (lines: string[], by: string) => lines.map((line) => by + line);
const markdown =
  (heading: (title: string, level: number) => string, line: (words: string) => string, between = '\n') =>
  (root: Box) => {
    const print = (box: Box, level: number): string[] => [
      [heading(box.title, level), ...box.lines.map(line)].join(between),
      ...box.boxes.flatMap((inner) => print(inner, level + 1)),
    ];
    return `${root.boxes.flatMap((box) => print(box, 1)).join('\n\n')}\n`;
  };
const nested = (open: (title: string) => string[], line: (words: string) => string, close: string[] = []) => {
  const print = (box: Box): string[] => [
    ...open(box.title),
    ...indented([...box.lines.map(line), ...box.boxes.flatMap(print)], '  '),
    ...close,
  ];
  return (root: Box) => `${root.boxes.flatMap(print).join('\n')}\n`;
};
const atx = (title: string, level: number) => `${'#'.repeat(level + 1)} ${title}`;
const sentence = (words: string) => `The ${words}.`;

const STYLES = [
  ['bullets under headings', 'prose', markdown(atx, (words) => `- ${words}`)],
  ['sentences under headings', 'prose', markdown(atx, sentence)],
  [
    'paragraphs under underlined headings',
    'prose',
    markdown((title, level) => `${title}\n${level === 1 ? '===' : '---'}`, sentence, '\n\n'),
  ],
  ['rows under headings', 'prose', markdown(atx, (words) => `| ${words} | yes |`)],
  [
    'nested lists',
    'prose',
    nested(
      (title) => [`- ${title}`],
      (words) => `- ${words}`,
    ),
  ],
  [
    'YAML',
    'code',
    nested(
      (title) => [`${title}:`],
      (words) => `- ${words}`,
    ),
  ],
  [
    'functions',
    'code',
    nested(
      (title) => [`function ${title}() {`],
      (words) => `run('${words}');`,
      ['}'],
    ),
  ],
  [
    'functions with a brace alone',
    'code',
    nested(
      (title) => [`void ${title}()`, '{'],
      (words) => `run("${words}");`,
      ['}'],
    ),
  ],
] as const;

function scenario(seed: number) {
  const generator = create(seed);
  const below = (limit: number) => Math.floor(real53(generator) * limit);
  const pick = <T>(items: T[]) => items[below(items.length)] as T;
  let count = 0;
  const word = () => `${pick(NAMES)}${String.fromCharCode(97 + (count % 26), 97 + Math.floor(count++ / 26))}`;
  const newBox = (depth: number, title = word()): Box => ({
    id: word(),
    title,
    lines: [...COMMON.filter(() => below(4) > 0), ...Array.from({ length: below(3) }, () => `${word()} ${word()}`)],
    boxes: depth > 0 ? ['notes', word()].filter(() => below(3) === 0).map((inner) => newBox(0, inner)) : [],
  });
  const base = { ...newBox(0), lines: [], boxes: Array.from({ length: 2 + below(4) }, () => newBox(1)) };

  const edited = (writer: string, actions: string[]) => {
    const root = structuredClone(base);
    /** The container of each mark. */
    const marks = new Map<string, string>();
    const mark = (box: Box) => {
      const name = `${writer}${marks.size}x`;
      marks.set(name, box.id);
      return name;
    };
    for (const action of actions) {
      const parent = below(3) > 0 ? root : (pick(root.boxes.filter(({ boxes }) => boxes.length > 0)) ?? root);
      const at = below(parent.boxes.length);
      const box = parent.boxes[at];
      if (!box) continue;
      const line = below(box.lines.length);
      if (action === 'move') parent.boxes.splice(below(parent.boxes.length), 0, ...parent.boxes.splice(at, 1));
      if (action === 'rename') box.title = word();
      if (action === 'remove' && root.boxes.length > 1) parent.boxes.splice(at, 1);
      if (action === 'edit' && box.lines[line]) box.lines[line] += ` ${mark(box)}`;
      if (action === 'add') box.lines.splice(below(box.lines.length + 1), 0, `new ${mark(box)}`);
      if (action === 'cut') box.lines.splice(line, 1);
      if (action === 'begin') {
        const added = newBox(0);
        added.lines.push(`${word()} ${mark(added)}`);
        parent.boxes.splice(below(parent.boxes.length + 1), 0, added);
      }
    }
    return { root, marks };
  };
  const some = (actions: string[]) => Array.from({ length: 1 + below(3) }, () => pick(actions));
  return { base, edited, some, below };
}

/** For each container, those from the top down to it. */
function pathsIn(box: Box, path: Box[] = []): Box[][] {
  return box.boxes.flatMap((inner) => [[...path, inner], ...pathsIn(inner, [...path, inner])]);
}

/** The titles above the line that holds a mark, read from the text alone. */
function pathOf(text: string, mark: string, titles: Set<string>): string[] {
  const lines = text.slice(0, text.indexOf(mark)).split('\n');
  const path: string[] = [];
  const indentOf = (line = '') => line.search(/\S/);
  let limit = indentOf(`${lines.at(-1)}x`) || Infinity;
  for (let at = lines.length - 2; at >= 0; at--) {
    const line = lines[at] ?? '';
    const title = line.match(/[a-z]+/g)?.find((word) => titles.has(word));
    const depth = /^#+/.exec(line)?.[0].length ?? { '===': 1, '---': 2 }[lines[at + 1] ?? ''] ?? indentOf(line);
    if (!title || depth >= limit) continue;
    path.unshift(title);
    limit = depth;
  }
  return path;
}

const ANYTHING = ['move', 'move', 'rename', 'remove', 'edit', 'edit', 'add', 'add', 'cut', 'begin'];

test.each(STYLES)('a change stays where it was made, or is a conflict: %s', (_, format, print) => {
  let clean = 0;
  for (let seed = 1; seed <= SEEDS; seed++) {
    const { base, edited, some } = scenario(seed);
    const [mine, theirs] = [edited('mine', some(ANYTHING)), edited('theirs', some(ANYTHING))];
    const [was, current, proposed] = [print(base), print(mine.root), print(theirs.root)];
    const { text, conflicts } = merge(was, current, proposed, format);
    const story = `seed ${seed}\n${[was, current, proposed, text].join('~~~~~~~~\n')}`;
    if (conflicts.length === 0) clean++;
    else if (format === 'code') expect(text, story).toBe(current);

    const paths = [base, mine.root, theirs.root].flatMap((root) => pathsIn(root));
    const titles = new Set(paths.flat().map(({ title }) => title));
    for (const [written, { marks }] of [
      [current, mine],
      [proposed, theirs],
    ] as const) {
      for (const [mark, id] of marks) {
        if (!written.includes(mark)) continue;
        const times = text.split(mark).length - 1;
        const reported = conflicts.some((conflict) => format === 'code' || conflict.proposed.includes(mark));
        expect(times, `${mark}, ${story}`).toBe(written === proposed && reported && times === 0 ? 0 : 1);
        if (times === 0) continue;
        const path = paths.find((boxes) => boxes.at(-1)?.id === id) ?? [];
        const found = pathOf(text, mark, titles);
        const isTitleOf = (box: Box, title?: string) =>
          paths.flat().some((other) => other.id === box.id && other.title === title);
        const isRight = found.length === path.length && path.every((box, depth) => isTitleOf(box, found[depth]));
        expect(isRight, `${mark} is under ${found}, ${story}`).toBe(true);
      }
    }
  }
  expect(clean).toBeGreaterThan(SEEDS / 2);
});

test.each(STYLES.slice(0, 4))('edits follow sections that moved, with no conflict: %s', (_, format, print) => {
  for (let seed = 1; seed <= SEEDS; seed++) {
    const { base, edited, some } = scenario(seed);
    const [moved, changed] = [edited('mine', some(['move'])).root, edited('theirs', some(['edit', 'add', 'cut'])).root];
    const both = (box: Box, other: Box | undefined): Box => ({
      ...box,
      lines: other?.lines ?? [],
      boxes: box.boxes.map((inner) =>
        both(
          inner,
          other?.boxes.find(({ id }) => id === inner.id),
        ),
      ),
    });
    const expected = { text: print(both(moved, changed)), conflicts: [] };
    expect(merge(print(base), print(moved), print(changed), format), `seed ${seed}`).toEqual(expected);
    expect(merge(print(base), print(changed), print(moved), format), `seed ${seed}`).toEqual(expected);
  }
});

test.each(STYLES)('a patch gives the new text, and its moves are removed and inserted text: %s', (_, format, print) => {
  for (let seed = 1; seed <= SEEDS; seed++) {
    const { base, edited, some } = scenario(seed);
    const [before, after] = [print(base), print(edited('mine', some(ANYTHING)).root)];
    const { edits, moves } = patchOf(before, after, format);
    expect(apply(before, edits)).toBe(after);

    const [removed, inserted] = [new Set<number>(), new Set<number>()];
    let shift = 0;
    for (const { index, remove, insert } of edits) {
      for (let nth = 0; nth < remove; nth++) removed.add(index + nth);
      for (let nth = 0; nth < insert.length; nth++) inserted.add(index + shift + nth);
      shift += insert.length - remove;
    }
    for (const { from, to, length } of moves) {
      const all = Array.from({ length }, (_, nth) => removed.delete(from + nth) && inserted.delete(to + nth));
      expect([after.slice(to, to + length), all.includes(false)], `seed ${seed}`).toEqual([
        before.slice(from, from + length),
        false,
      ]);
    }
  }
});
