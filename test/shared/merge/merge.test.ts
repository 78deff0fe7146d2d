import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { diffText } from '../../../shared/merge/diff.js';
import { mergeText } from '../../../shared/merge/merge.js';
import { apply, merge } from '../../support/merging.js';

const seeded = { seed: 7, numRuns: 1000 };

const pieces = ['a', 'Tide', 'boat', ' ', ' ', '. ', '.', '\n', '\n\n', '- ', '}', '潮', '。', '😀', '😁', 'e\u0301'];
const noise = fc.array(fc.constantFrom(...pieces), { maxLength: 40, size: 'max' });

describe('diffText', () => {
  test.each([
    ['a word', 'Boats wait here.', 'Boats leave here.', [[6, 4, 'leave']]],
    ['an added word', 'Tides rise.', 'Tides rise twice.', [[10, 0, ' twice']]],
    ['Chinese', '潮水上涨，船在等待。', '潮水下降，船在等待。', [[2, 2, '下降']]],
    ['an emoji', 'a 😀', 'a 😁', [[2, 2, '😁']]],
    ['a joined emoji', '👩‍🔬', '👩‍🚀', [[0, 5, '👩‍🚀']]],
    ['a flag', '🇩🇪🇫🇷', '🇩🇪🇫🇮', [[4, 4, '🇫🇮']]],
    ['an accent', 'か\u3099き', 'かき', [[0, 2, 'か']]],
  ])('changing %s touches nothing else', (_, before, after, edits) => {
    expect(diffText(before, after).map(({ index, remove, insert }) => [index, remove, insert])).toEqual(edits);
  });

  test('hundreds of changes in repetitive text stay small', () => {
    const words = Array.from({ length: 5000 }, () => 'tide');
    const edits = diffText(words.join(' '), words.map((word, i) => (i % 25 === 3 ? 'boat' : word)).join(' '));
    expect(edits.map(({ remove, insert }) => `${remove}${insert}`)).toEqual(Array(200).fill('4boat'));
  });

  test('the edits give the new text', () => {
    const long = fc.array(fc.constantFrom(...pieces), { maxLength: 600, size: 'max' });
    const text = fc.oneof(noise, long).map((parts) => parts.join(''));
    fc.assert(
      fc.property(text, text, (before, after) => apply(before, diffText(before, after)) === after),
      { ...seeded, numRuns: 300 },
    );
  });
});

describe('mergeText', () => {
  // biome-ignore format: one scenario a line
  test.each([
    ['adjacent sentences', 'Tides rise. Boats wait.', 'Tides rise twice. Boats wait.', 'Tides rise. Boats leave.', 'Tides rise twice. Boats leave.'],
    ['the same change', 'One a. Two b.', 'One x. Two b.', 'One x. Two y.', 'One x. Two y.'],
    ['the same addition', 'Start.', 'Start. Same. Mine.', 'Start. Same. Yours.', 'Start. Same. Mine. Yours.'],
    ['sentences at the end', 'Start.', 'Start. Mine.', 'Start. Yours.', 'Start. Mine. Yours.'],
    ['paragraphs at the end', 'Start.\n', 'Start.\n\nMine.\n', 'Start.\n\nYours.\n', 'Start.\n\nMine.\n\nYours.\n'],
    ['a paragraph and a sentence', 'Start.', 'Start.\n\nMine.', 'Start. Yours.', 'Start. Yours.\n\nMine.'],
    ['additions at the start', 'End.', 'Mine. End.', '# Yours\n\nEnd.', '# Yours\n\nMine. End.'],
    ['a sentence still being typed', 'Start.', 'Start. I am ty', 'Start. Yours.', 'Start. Yours. I am ty'],
    ['an edit and an addition', 'Tides rise.', 'Tides rise. Mine.', 'Seas swell.', 'Seas swell. Mine.'],
    ['adjacent removals', 'One. Two. Three.', 'One. Three.', 'One. Two.', 'One.'],
    ['a new paragraph break', 'One a. Two b.', 'One a.\n\nTwo b.', 'One x. Two y.', 'One x.\n\nTwo y.'],
    ['repeated sentences', 'Go. Go. Go. Go.', 'Stop. Go. Go. Run.', 'Go. Hide. Go. Go.', 'Stop. Hide. Go. Run.'],
    ['list items', '- milk\n- eggs\n', '- oat milk\n- eggs\n- tea\n', '- milk\n- six eggs\n- jam\n', '- oat milk\n- six eggs\n- tea\n- jam\n'],
    ['lines of code', 'a = 1;\nb = 2;\n', 'a = 3;\nb = 2;\n', 'a = 1;\nb = 4;\n', 'a = 3;\nb = 4;\n'],
    ['two new functions', 'x;\n', 'x;\nf() {\n  a;\n}\n', 'x;\ng() {\n  b;\n}\n', 'x;\nf() {\n  a;\n}\ng() {\n  b;\n}\n'],
    ['Japanese', '潮が満ちる。船は待つ。', '潮が二度満ちる。船は待つ。', '潮が満ちる。船は出る。', '潮が二度満ちる。船は出る。'],
    ['the same move', 'One. Two. Three. Four.', 'Two. Three. One. Four.', 'Two. Three. One. Four more.', 'Two. Three. One. Four more.'],
    ['a draft that continues the present one', '', 'One.', 'One. Two.', 'One. Two.'],
  ])('both sides land: %s', (_, base, current, proposed, text) => {
    expect(merge(base, current, proposed)).toEqual({ text, conflicts: [] });
  });

  test.each([
    ['one sentence', 'The tide rises at dawn.', 'A tide rises at dawn.', 'The tide rises at dusk.'],
    ['an empty text', '', 'My draft.', 'Another text. It is longer.'],
    ['a wrapped sentence', 'The tide rises\nat dawn.', 'A tide rises\nat dawn.', 'The tide rises\nat dusk.'],
    ['a sentence with an abbreviation', 'Ask Dr. Lee now.', 'Tell Dr. Lee now.', 'Ask Dr. Lee later.'],
    [
      'a sentence split in two',
      'Tides rise and boats wait.',
      'Tides rise and ships wait.',
      'Tides rise. Craft linger.',
    ],
    ['an edit of what was removed', 'Boats wait.', '', 'Boats leave.'],
    ['a removal of what was edited', 'Boats wait.', 'Boats leave.', ''],
    ['a removal of edited code', 'f() {\n  a = 1;\n}', 'f() {\n  a = 2;\n}', ''],
  ])('the present text stays: %s', (_, base, current, proposed) => {
    expect(mergeText(base, current, proposed)).toEqual({
      edits: [],
      moves: [],
      conflicts: [{ base, current, proposed }],
      places: [{ from: 0, to: current.length }],
    });
  });

  test('a wholesale rewrite lands around the sentence that a person fixed', () => {
    const base = 'Tides rise. Baots wait.\n\nGulls cry. Night falls.';
    expect(merge(base, base.replace('Baots', 'Boats'), 'Seas swell. Ships idle.\n\nBirds call at dusk.')).toEqual({
      text: 'Seas swell. Boats wait.\n\nBirds call at dusk.',
      conflicts: [{ base: 'Baots wait.', current: 'Boats wait.', proposed: 'Ships idle.' }],
    });
  });

  describe('a move never doubles, revives or tears a passage', () => {
    const rest = 'One. Two. Three.';
    const base = `Tides rise. Boats wait here.\n\n${rest}`;
    const moved = `${rest}\n\nTides rise. Boats wait here.`;
    test.each([
      ['edited', base.replace('wait', 'sail')],
      ['removed', rest],
      ['moved elsewhere', 'One. Two. Tides rise. Boats wait here. Three.'],
      ['added to', base.replace('rise.', 'rise. Gulls cry.')],
    ])('that the other side %s', (_, other) => {
      for (const [current, proposed] of [
        [moved, other],
        [other, moved],
      ] as const) {
        const { text, conflicts } = merge(base, current, proposed);
        expect(text).toBe(current);
        expect(conflicts).not.toEqual([]);
      }
    });
  });

  test('sentences are decided one by one', () => {
    const action = fc.constantFrom('keep', 'keep', 'x', 'y', 'remove');
    const version = (i: number, did: string) =>
      did === 'remove' ? '' : `Tide${i} meets boat${i}${did === 'keep' ? '' : ` ${did}${i}`}.`;
    const join = (sentences: string[]) => sentences.filter(Boolean).join(' ');
    fc.assert(
      fc.property(fc.array(fc.tuple(action, action), { minLength: 1 }), (plan) => {
        const rows = plan.map(([mine, yours], i) => ({
          base: version(i, 'keep'),
          current: version(i, mine),
          proposed: version(i, yours),
        }));
        const column = (name: 'base' | 'current' | 'proposed') => join(rows.map((row) => row[name]));
        expect(merge(column('base'), column('current'), column('proposed'))).toEqual({
          text: join(rows.map((row) => (row.current === row.base ? row.proposed : row.current))),
          conflicts: rows.filter((row) => new Set(Object.values(row)).size === 3),
        });
      }),
      seeded,
    );
  });

  test('no typed word is lost or doubled, and every proposed word lands or is in a conflict', () => {
    const splices = fc.array(fc.tuple(fc.nat(40), fc.nat(4), fc.boolean(), fc.subarray(pieces, { maxLength: 3 })), {
      maxLength: 5,
    });
    fc.assert(
      fc.property(noise, splices, splices, (parts, mine, yours) => {
        const edited = (plan: typeof mine, mark: string) => {
          const result: string[] = [...parts];
          for (const [i, [at, remove, marked, added]] of plan.entries()) {
            result.splice(at % (result.length + 1), remove, ...added, marked ? ` ${mark}${i} ` : '');
          }
          return result.join('');
        };
        const [current, proposed] = [edited(mine, 'mine'), edited(yours, 'yours')];
        const { text, conflicts } = merge(parts.join(''), current, proposed);
        expect(text.match(/\bmine\d\b/g)).toEqual(current.match(/\bmine\d\b/g));
        const reported = [text, ...conflicts.map((conflict) => conflict.proposed)].join(' ');
        expect(reported.match(/\byours\d\b/g)?.sort()).toEqual(proposed.match(/\byours\d\b/g)?.sort());
      }),
      seeded,
    );
  });
});
