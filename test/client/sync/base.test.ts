import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { baseOf, FRESH_MS, isCutShort } from '../../../client/sync/base.js';
import { editsBetween, type Step, textAfter, thinned, type Versions } from '../../../client/sync/versions.js';
import { mergeText } from '../../../shared/merge/merge.js';

/** A version that others wrote, or with `saved` one that was saved in the folder. */
type Version = string | { saved: string };
const textOf = (version: Version) => (typeof version === 'string' ? version : version.saved);

function versionsOf(first: string, ...later: Version[]): Versions {
  const steps = later.map((version, at): Step => {
    const edits = editsBetween(textOf(later[at - 1] ?? first), textOf(version));
    return { time: 0, saved: typeof version !== 'string', edits };
  });
  return { first, steps };
}

function merge(base: string, current: string, proposed: string) {
  const { edits, conflicts } = mergeText(base, current, proposed);
  expect(conflicts).toEqual([]);
  return edits.reduceRight(
    (text, edit) => text.slice(0, edit.index) + edit.insert + text.slice(edit.index + edit.remove),
    current,
  );
}

const START = '# Memory\n\n- The cache is cold.\n- Tests run on push.\n';
const THEIRS = `${START}- The port is 8080.\n`;
/** Some program, such as an indexer, has read the latest version. */
const JUST_READ = { savedAt: 2, readAt: 1, names: ['ann', 'bob'] };
const FLAKY = '- The upload test fails whenever the staging database restarts.\n';
const entry = (who: string) => `- Today ${who} finished the migration of the users table.\n`;
const BOTH = `${THEIRS}- Deploys need a review.\n`;

describe('a save that may come from an earlier reading has that as its base, and is unsure', () => {
  const code = 'function a() {\n  return 1;\n}\n';
  test.each<[string, string, Version[], string]>([
    ['it adds a line where others did', START, [THEIRS], `${START}- Logs rotate daily.\n`],
    ['its line is nearly theirs', START, [THEIRS], `${START}- The port is 9090.\n`],
    ['its line differs from theirs by a name', START, [START + entry('ann')], START + entry('bob')],
    ['its line has the pattern of earlier ones', entry('1'), [entry('1') + entry('2')], entry('1') + entry('3')],
    ['its line is like two of theirs', START, [START + entry('1') + entry('2')], START + entry('3')],
    ['both reworded one line', FLAKY, [FLAKY.replace('fails', 'hangs')], FLAKY.replace('fails', 'crashes')],
    ['it is the earlier text', START, [THEIRS], START],
    ['it has a line that they removed', THEIRS, [START], `# Notes\n${THEIRS}`],
    ['both added the same heading', START, [`${START}\n## Today\n- Theirs.\n`], `${START}\n## Today\n- Mine.\n`],
    [
      'both added the same brace',
      code,
      [`${code}function b() {\n  return null;\n}\n`],
      `${code}function c(list) {\n  log(list);\n  return null;\n}\n`,
    ],
    [
      'a line that they type passes through its words',
      START,
      [THEIRS, `${THEIRS}- human change 1\n`, `${THEIRS}- human change 12\n`],
      `${START}- agent 3 change 12\n`,
    ],
    [
      'they only moved lines',
      'One.\nTwo.\nThree.\nFour.\n',
      ['Three.\nFour.\nOne.\nTwo.\n'],
      'One.\nTwo.\nThree.\nFour.\nFive.\n',
    ],
    ['another program here saved in between', START, [THEIRS, { saved: BOTH }], `${START}- Logs rotate daily.\n`],
  ])('%s', (_, first, later, save) => {
    expect(baseOf(versionsOf(first, ...later), save, JUST_READ)).toEqual({ text: first, sure: false });
  });

  test('an editor that never reloads goes on from its own last save', () => {
    const own = `${START}- Logs rotate daily.\n`;
    const versions = versionsOf(START, THEIRS, { saved: own }, `${THEIRS}- Logs rotate daily.\n`);
    expect(baseOf(versions, `${own}- Backups are weekly.\n`, JUST_READ)).toEqual({ text: own, sure: false });
  });

  test('a line that is nearly theirs is no rewording if nothing has read theirs', () => {
    const save = START + FLAKY.replace('upload', 'login');
    expect(baseOf(versionsOf(START, START + FLAKY), save, { savedAt: 2 })).toEqual({ text: START, sure: false });
  });

  test.each([
    [START, entry('2') + entry('3')],
    [entry('1'), entry('2')],
  ])('a writer that paused for an hour adds an entry, and deletes none that look like it', (first, theirs) => {
    const base = baseOf(versionsOf(first, first + theirs), first + entry('4'), { savedAt: 6 * FRESH_MS });
    expect(base).toEqual({ text: first, sure: false });
  });

  test('an editor that was open for an hour deletes nothing', () => {
    expect(baseOf(versionsOf(START, THEIRS), `Owner: ops\n${START}`, { savedAt: 6 * FRESH_MS })).toEqual({
      text: START,
      sure: false,
    });
  });
});

describe('a save that shows what its writer saw has the latest base', () => {
  test.each<[string, string, Version[], string]>([
    ['it removes an old line and keeps theirs', START, [THEIRS], THEIRS.replace('- The cache is cold.\n', '')],
    [
      'it removes one of their lines and keeps a later one',
      START,
      [THEIRS, BOTH],
      `${START}- Deploys need a review.\n`,
    ],
    ['it keeps one of the lines that came together', START, [BOTH], THEIRS],
    ['it extends their line', START, [THEIRS], THEIRS.replace('8080.', '8080 in staging.')],
    ['it rewords their line', START, [START + FLAKY], START + FLAKY.replace('fails', 'times out')],
    [
      'it rewords their line and adds one',
      START,
      [START + FLAKY],
      `- Hi.\n${START}${FLAKY.replace('upload', 'login')}`,
    ],
    ['it wraps their line', START, [START + FLAKY], START + FLAKY.replace(' whenever', '\n  whenever')],
    ['it formats their code', 'a()\n', ["a()\nlog('b')\n"], 'a();\nlog("b");\n'],
    ['it builds on their rewording', 'Ship on Friday.\n', ['Ship on Monday.\n'], 'Ship on Monday at noon.\n'],
    ['it takes back its own line', START, [{ saved: THEIRS }], START],
    [
      'it removes their line after a save that had it',
      START,
      [THEIRS, { saved: BOTH }],
      `${START}- Deploys need a review.\n`,
    ],
  ])('%s', (_, first, later, save) => {
    const versions = versionsOf(first, ...later);
    expect(baseOf(versions, save, JUST_READ)).toEqual({ text: textAfter(versions), sure: true });
  });

  test.each([START, THEIRS.replace('8080', '9090')])(
    'their line is no longer fresh, and is removed or corrected',
    (save) => {
      expect(baseOf(versionsOf(START, THEIRS), save, { savedAt: FRESH_MS + 1 })).toEqual({ text: THEIRS, sure: true });
    },
  );
});

test('whichever version a program read, no line of anyone is lost or doubled', () => {
  const move = fc.record({ own: fc.boolean(), place: fc.nat(), lag: fc.nat(6), removes: fc.boolean() });
  const property = fc.property(fc.array(move, { maxLength: 30 }), (moves) => {
    const disk: Version[] = [START];
    const expected = new Set(START.split('\n').filter((line) => line.startsWith('-')));
    let [document, lastSave] = [START, 0];
    for (const [number, { own, place, lag, removes }] of moves.entries()) {
      const read = own ? textOf(disk[Math.max(lastSave, disk.length - 1 - lag)] ?? '') : document;
      const lines = read.split('\n');
      const line = `- agent ${own ? 0 : 1 + (place % 3)} change ${number}`;
      lines.splice(place % 2 ? lines.length - 1 : 2 + (place % (lines.length - 2)), 0, line);
      expected.add(line);
      // Others also remove a line, which a stale save must not bring back.
      const gone = !own && removes && expected.delete('- The cache is cold.');
      const written = lines.filter((one) => !(gone && one === '- The cache is cold.')).join('\n');
      if (own) {
        document = merge(baseOf(versionsOf(START, ...disk.slice(1)), written, JUST_READ).text, document, written);
        lastSave = disk.push({ saved: written }) - 1;
      } else document = written;
      if (document !== textOf(disk.at(-1) ?? '')) disk.push(document);
    }
    expect(
      document
        .split('\n')
        .filter((line) => line.startsWith('-'))
        .sort(),
    ).toEqual([...expected].sort());
  });
  fc.assert(property, { seed: 16, numRuns: 150 });
});

test('steps give back every version, and thinning keeps the oldest and the latest', () => {
  const text = fc.array(fc.constantFrom('a', 'b', '', 'c d')).map((lines) => lines.join('\n'));
  const property = fc.property(text, fc.array(text), (first, later) => {
    const versions = versionsOf(first, ...later);
    expect(later.map((_, at) => textAfter(versions, at + 1))).toEqual(later);
  });
  fc.assert(property, { seed: 16 });

  const many = versionsOf('0', ...Array.from({ length: 2100 }, (_, at) => `${at + 1}`));
  const fewer = thinned(many, 1);
  expect([fewer.first, fewer.steps.length, textAfter(fewer)]).toEqual(['0', 1051, '2100']);
  expect(thinned(many, 25 * 3600_000)).toEqual({ first: '2100', steps: [] });
});

test.each([
  ['', true],
  [THEIRS.slice(0, 20), true],
  [START, true],
  [THEIRS.slice(0, -4), true],
  [BOTH, false],
  [THEIRS.replace('8080', '80'), false],
  [THEIRS.replace('- The cache is cold.\n', ''), false],
])('a save %j is cut short: %s', (save, expected) => expect(isCutShort(THEIRS, save)).toBe(expected));

test.each([
  ['after a closing brace', 'a() {\n}\n'],
  ['after a line that is new', 'a() {\n  log();\n'],
  ['within a line, after a change', 'c() {\n}\nb() {\n  retu'],
])('code that stops %s is cut short', (_, save) => {
  expect(isCutShort('a() {\n}\nb() {\n  return 1;\n}\n', save)).toBe(true);
});
