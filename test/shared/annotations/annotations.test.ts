import * as prng from 'lib0/prng';
import { expect, test } from 'vitest';
import { nodeRuntime } from '../../../server/base/runtime.js';
import { accept } from '../../../shared/annotations/accepting.js';
import type { AnnotatedText } from '../../../shared/annotations/annotated.js';
import { Feedback } from '../../../shared/annotations/comments.js';
import { keepConflicts, openIn } from '../../../shared/annotations/stored-suggestions.js';
import { Suggestions } from '../../../shared/annotations/suggestions.js';
import { DEFAULT_LIMITS } from '../../../shared/base/limits.js';
import { atOnce } from '../../../shared/base/slices.js';
import type { TextFormat } from '../../../shared/merge/format.js';
import { editText } from '../../../shared/state/decided-writes.js';
import { rewriteText } from '../../../shared/state/rewrite.js';
import type { Source } from '../../../shared/state/source.js';
import { Text } from '../../../shared/state/text.js';
import { createDoc } from '../../../shared/yjs/doc.js';
import { textRoot } from '../../../shared/yjs/roots.js';

/** A text that is no section's draft, in a partition of its own. */
function annotated(content: string) {
  const doc = createDoc();
  const source: Source = {
    name: 'team/notes',
    doc,
    authorOf: () => 'ann',
    write: (_write, change) => doc.transact(change),
    watch: () => () => {},
    host: {
      runtime: nodeRuntime,
      limits: DEFAULT_LIMITS,
      transact: (action) => action(),
      call: () => Promise.reject(new Error('There is no server.')),
    },
  };
  const names = { text: 'plan', comments: 'c', resolved: 'r', suggestions: 's', versions: 'v', approvals: 'a' };
  const about: AnnotatedText = { source, records: source, names, label: 'the plan' };
  const text = new Text(source, 'plan');
  text.append(content);
  const suggestions = new Suggestions(about);
  return {
    root: textRoot(doc, 'plan'),
    text,
    feedback: new Feedback(about),
    suggestions,
    rewrite(base: string, proposed: string, format?: TextFormat) {
      keepConflicts(about, { base, proposed }, atOnce(rewriteText(source, { name: 'plan', base, proposed, format })));
    },
    async acceptAll() {
      for (const { id } of suggestions.get()) {
        const chosen = openIn(about).filter((one) => one.id === id);
        atOnce(
          accept(about, chosen, { force: true, seen: [] }, function* ({ patch, ids }) {
            yield* editText(source, 'plan', patch);
            suggestions.dismiss(ids);
          }),
        );
      }
      return text.get();
    },
  };
}

/** Sections of blocks, of sentences or items. */
type Outline = { title: string; blocks: { list: boolean; units: string[] }[] }[];

function outlineOf(random: prng.PRNG): Outline {
  const some = <T>(make: () => T) => Array.from({ length: prng.int32(random, 1, 3) }, make);
  const words = () => Array.from({ length: 5 }, () => prng.word(random, 4, 8)).join(' ');
  return some(() => ({
    title: words(),
    blocks: some(() => prng.bool(random)).map((list, nth) => ({
      list: list && nth !== 1,
      units: some(() => `The ${words()}.`),
    })),
  }));
}

const print = (outline: Outline) =>
  `${outline
    .flatMap(({ title, blocks }) => [
      `## ${title}`,
      ...blocks.map(({ list, units }) => (list ? units.map((unit) => `- ${unit}`).join('\n') : units.join(' '))),
    ])
    .filter(Boolean)
    .join('\n\n')}\n`;

test('accepting the suggestions of a rewrite that lost to one change gives the text that the rewrite wanted', async () => {
  let accepted = 0;
  for (let seed = 0; seed < 400; seed++) {
    const random = prng.create(seed);
    const outline = outlineOf(random);
    const section = prng.int32(random, 0, outline.length - 1);
    const block = prng.int32(random, 0, (outline[section]?.blocks.length ?? 0) - 1);
    const unit = prng.int32(random, 0, (outline[section]?.blocks[block]?.units.length ?? 0) - 1);
    const after = (change: 'section' | 'block' | 'unit' | 'One' | 'That') => {
      const copy = structuredClone(outline);
      const units = copy[section]?.blocks[block]?.units ?? [];
      if (change === 'section') copy.splice(section, 1);
      else if (change === 'block') units.splice(0);
      else if (change === 'unit') units.splice(unit, 1);
      else units[unit] = `${change}${units[unit]?.slice(3)}`;
      return print(copy);
    };
    const other = after(prng.oneOf(random, ['section', 'block', 'unit', 'That'] as const));
    const [current, proposed] = prng.bool(random) ? [after('One'), other] : [other, after('One')];
    const base = print(outline);
    const { rewrite, suggestions, acceptAll } = annotated(base);
    rewrite(base, current);
    rewrite(base, proposed);
    const kept = suggestions.get();
    accepted += kept.length;

    const text = await acceptAll();

    // What stood beside the changed sentence, and was only removed, stays removed.
    const isWhole =
      other === current ? kept.some((one) => proposed.length - one.proposed.length <= current.length + 2) : true;
    if (isWhole) expect(text.trim(), `seed ${seed}`).toBe(proposed.trim());
    else {
      const changed = /One [a-z ]+\./.exec(proposed)?.[0] ?? '';
      expect(text, `seed ${seed}`).toMatch(new RegExp(`(^|\\n\\n|\\n- |\\. )${changed}(\\n| The)`));
    }
  }
  expect(accepted).toBeGreaterThanOrEqual(400);
});

test('a suggestion on code replaces or puts back whole lines, with their indentation', async () => {
  const code = (line: string) => `def run():\n    start()\n${line}    stop()\n\nrun()\n`;
  for (const [current, proposed] of [
    ['    wait(2)\n', '    wait(3)\n'],
    ['', '    wait(3)\n'],
    ['    wait(2)\n', ''],
  ] as const) {
    const base = code('    wait(1)\n');
    const { rewrite, acceptAll } = annotated(base);
    rewrite(base, code(current), 'code');
    rewrite(base, code(proposed), 'code');
    expect(await acceptAll()).toBe(code(proposed));
  }
});

test('the same conflict is kept once, but once for each of two equal sentences', () => {
  const text = (verb: string) => `# North\n\nBoats ${verb} here.\n\n# South\n\nBoats ${verb} here.`;
  const { rewrite, suggestions } = annotated(text('wait'));
  rewrite(text('wait'), text('rest'));
  rewrite(text('wait'), text('leave'));
  rewrite(text('wait'), text('leave'));
  expect(suggestions.get().map(({ passage }) => passage?.from)).toHaveLength(2);
});

test('records of moves that are malformed, or that go round in a circle, only leave a comment without its passage', () => {
  const { root, text, feedback } = annotated('Tides rise. Boats wait.');
  feedback.add('Why?', 'Tides');
  text.splice(0, 6);
  const client = root.doc?.clientID;
  root.setAttribute('moves/0', 'not JSON');
  root.setAttribute('moves/1', JSON.stringify([[[1, 2]]]));
  for (let number = 2; number < 60; number++)
    root.setAttribute(`moves/${number}`, JSON.stringify(Array(2).fill([[client, 0, 5, client, 0]])));
  expect(feedback.get()).toMatchObject([{ quote: 'Tides', passage: undefined }]);
});
