import fc from 'fast-check';
import { expect, it } from 'vitest';
import * as Y from 'yjs';
import { CoslateError } from '../../../shared/base/errors.js';
import { contentOf } from '../../../shared/state/content.js';
import { editorOn, node, p, text } from '../../support/editors.js';
import { fragmentWith } from './local.js';

const RUNS = { seed: Number(process.env.SEED ?? 21), numRuns: Number(process.env.RUNS ?? 100) };

const word = fc.constantFrom(
  ...'tide sail dawn port keel 潮 😀 a*b _c_ [1] `d` 1. # - <br> a|b \\ ~~ &amp; ! (e)'.split(' '),
);
const words = fc
  .tuple(fc.array(word, { minLength: 1, maxLength: 3 }), fc.boolean())
  .map(([all, space]) => all.join(' ') + (space ? ' ' : ''));
const link = { type: 'link', attrs: { href: '/a b' } };
const marks = (more) =>
  fc.oneof(fc.constant([]), fc.constant(['code']), fc.subarray(['bold', 'italic', 'strike', link, ...more]));
const some = (one, maxLength = 3) => fc.array(one, { minLength: 1, maxLength });

/** Documents that Markdown shows whole, or with `own`, those with a product's own nodes and marks too. */
function documents(own: boolean) {
  const marked = fc
    .tuple(words, marks(own ? ['underline', { type: 'note', attrs: { id: 'n' } }] : []))
    .map(([all, on]) => text(all, ...on));
  const atom = fc.constantFrom(node('hardBreak'), ...(own ? [node('mention', { label: 'Ada L' })] : []));
  const line = some(
    fc.oneof(
      { weight: 4, arbitrary: marked.map((one) => [one]) },
      fc.tuple(
        marked,
        atom,
        marked.map((one) => ({ ...one, text: `x${one.text}` })),
      ),
    ),
    4,
  ).map((parts) => parts.flat());
  const paragraph = line.map((parts) => p(...parts));
  const list = (name, item) =>
    some(item).map((items) => node(name, ...items.map((parts) => node('listItem', ...parts))));
  const flat = fc.tuple(paragraph);
  const row = (kind) =>
    fc.tuple(paragraph, paragraph).map((cells) => node('tableRow', ...cells.map((cell) => node(kind, cell))));
  return some(
    fc.oneof(
      { weight: 4, arbitrary: paragraph },
      words.map((all) => node('heading', { level: 2 }, `${all}end`)),
      some(paragraph, 2).map((parts) => node('blockquote', ...parts)),
      some(words).map((lines) => node('codeBlock', lines.join('\n'))),
      list('bulletList', fc.oneof(flat, fc.tuple(paragraph, list('orderedList', flat)))),
      fc.tuple(row('tableHeader'), row('tableCell')).map((rows) => node('table', ...rows)),
      ...(own
        ? [
            paragraph.map((one) => node('callout', one)),
            fc.constantFrom(p(), node('video'), node('image', { src: 'i' })),
          ]
        : []),
    ),
    5,
  ).filter((blocks) => blocks.every(({ type }, nth) => type !== 'bulletList' || blocks[nth - 1]?.type !== type));
}

const tidy = (markdown: string) => markdown.replace(/ +(?=\n|$|\|)/g, '');
const letters = (shown) => shown.textContent.replace(/\s/g, '');

it('a rewrite to the Markdown of another document gives that document', () => {
  const table = node('table', node('tableRow', node('tableHeader', p('h'))));
  fc.assert(
    fc.property(documents(false), documents(false), (before, after) => {
      const [rich, wanted] = [fragmentWith([table, ...before]), fragmentWith([table, ...after])];
      const base = rich.get();
      rich.rewrite(wanted.get());
      expect(tidy(rich.get()), JSON.stringify([base, wanted.get()])).toBe(tidy(wanted.get()));
      expect(letters(rich.editor.read())).toBe(letters(wanted.editor.read()));
    }),
    RUNS,
  );
});

it('any replacement is refused whole, or leaves a document that the schema takes', () => {
  const replacement = fc.array(
    fc.constantFrom(
      'new',
      ' ',
      '**',
      '*',
      '`',
      '\n\n',
      '\n- ',
      '\\\n',
      '# ',
      '> ',
      '[a](b)',
      '![a](b)',
      '|',
      '```',
      '@Ada L',
      '[video]',
    ),
    { maxLength: 4 },
  );
  let landed = 0;
  fc.assert(
    fc.property(documents(true), fc.nat(), fc.nat(40), replacement, (content, start, length, parts) => {
      const rich = fragmentWith(content);
      const [markdown, state] = [[...rich.get()], Y.encodeStateAsUpdate(rich.doc)];
      const from = start % (markdown.length || 1);
      try {
        rich.replace(markdown.slice(from, from + length + 1).join(''), parts.join(''));
        landed++;
      } catch (error) {
        if (!(error instanceof CoslateError)) throw error;
        expect(Y.encodeStateAsUpdate(rich.doc)).toEqual(state);
      }
      rich.editor.read();
      const fresh = new Y.Doc();
      Y.applyUpdate(fresh, Y.encodeStateAsUpdate(rich.doc));
      expect(rich.get()).toBe(contentOf(fresh, 'default'));
      expect(rich.get().isWellFormed() && !rich.get().includes('\uFFFD')).toBe(true);
    }),
    RUNS,
  );
  expect(landed).toBeGreaterThan(RUNS.numRuns / 3);
});

it('replacing a word changes nothing else, and keeps what a person types meanwhile', () => {
  fc.assert(
    fc.property(documents(true), fc.nat(), fc.nat(), (content, first, second) => {
      const texts = (one) => (one.type === 'text' ? [one] : one.content.flatMap(texts));
      const before = structuredClone([...content, p('end')]);
      const all = before.flatMap(texts);
      all[first % all.length].text += ' OLD z';
      all[second % all.length].text += ' HERE z';
      const rich = fragmentWith(before);
      const person = new Y.Doc();
      Y.applyUpdate(person, Y.encodeStateAsUpdate(rich.doc));
      editorOn(person).type('TYPED', 'HERE');
      rich.replace('OLD', 'NEW');
      Y.applyUpdate(rich.doc, Y.encodeStateAsUpdate(person));
      const wanted = JSON.stringify(editorOn(person).read().toJSON()).replace('OLD', 'NEW');
      expect(rich.editor.read().toJSON()).toEqual(JSON.parse(wanted));
    }),
    RUNS,
  );
});
