import { describe, expect, it } from 'vitest';
import * as Y from 'yjs';
import { node, p, proseMirror, starterKit, text } from '../../support/editors.js';
import { fragmentWith } from './local.js';

const link = (href: string) => ({ type: 'link', attrs: { href } });
const note = (id: string) => ({ type: 'note', attrs: { id } });
const ada = node('mention', { id: 'u1', label: 'Ada L' });
const item = (...parts) => node('listItem', ...parts);
const row = (kind: string, ...cells: string[]) => node('tableRow', ...cells.map((cell) => node(kind, p(cell))));
const table = node('table', row('tableHeader', 'Port', 'Tide'), row('tableCell', 'Dover', 'a|b'));

describe('reading', () => {
  it("shows Tiptap's nodes as Markdown, and unknown ones by their text", () => {
    const { get } = fragmentWith([
      node('heading', { level: 2 }, 'Plan'),
      p('Ask ', ada, ' for ', text('the map', link('https://example.com/a')), node('hardBreak'), text('x', 'code')),
      p(),
      node('bulletList', item(p('one'), node('orderedList', item(p('a')), item(p('b'), p('c')))), item(p('two'))),
      node('taskList', node('taskItem', { checked: true }, p('done')), node('taskItem', p('open'))),
      node('blockquote', p('said'), node('codeBlock', { language: 'js' }, 'a\n```\nb')),
      table,
      node('image', { src: 'data:image/png;base64,AAAA', alt: 'Chart' }),
      node('horizontalRule'),
      node('callout', p(text('Mind', 'underline', note('n')), ' it')),
      node('video'),
    ]);
    expect(get().split('\n\n')).toEqual([
      '## Plan',
      'Ask @Ada L for [the map](https://example.com/a)\\\n`x`',
      '- one\n  1. a\n  2. b',
      '     c\n- two',
      '- [x] done\n- [ ] open',
      '> said\n>\n> ````js\n> a\n> ```\n> b\n> ````',
      '| Port | Tide |\n| --- | --- |\n| Dover | a\\|b |',
      '![Chart](data:image/png;base64,…)',
      '---',
      'Mind it',
      '[video]',
    ]);
  });

  it("shows ProseMirror's names alike", () => {
    const list = node('ordered_list', { order: 3 }, node('list_item', p(text('a', 'strong'), ' ', text('b', 'em'))));
    expect(fragmentWith([list, node('code_block', 'c')], proseMirror).get()).toBe('3. **a** *b*\n\n```\nc\n```');
  });

  it.each([
    [[text('a ', 'bold'), text('b', 'bold', 'italic'), text(' c', 'italic')], '**a *b*** *c*'],
    [[text('a', 'bold', 'italic'), text(' b', 'italic')], '***a** b*'],
    [['x', text(' a ', 'strike'), 'y'], 'x ~~a~~ y'],
    [['2 * 3, snake_case, [1], a*b and _c_'], '2 * 3, snake_case, [1], a\\*b and \\_c\\_'],
    [['1. no list'], '1\\. no list'],
    [[text('a`b', 'code')], '``a`b``'],
  ])('nests marks, and escapes only what would be syntax: %j', (parts, markdown) => {
    expect(fragmentWith([p(...parts)]).get()).toBe(markdown);
  });

  it('reads a fragment that is nested deeper than calls can go', () => {
    const { editor, get } = fragmentWith([p('top')]);
    let parent: Y.XmlFragment = editor.fragment;
    editor.fragment.doc?.transact(() => {
      for (let depth = 0; depth < 5000; depth++) {
        const child = new Y.XmlElement('blockquote');
        parent.push([child]);
        parent = child;
      }
    });
    expect(get()).toMatch(/^top\n\n(> )+…$/);
  });
});

describe('replacing', () => {
  const fox = p(
    'The quick ',
    text('brown fox', 'bold'),
    ' saw ',
    text('the dog', link('/d'), note('n')),
    ' and ',
    ada,
    '.',
  );

  it.each([
    ['quick', 'slow', 'The slow **brown fox** saw [the dog](/d) and @Ada L.'],
    ['brown ', '', 'The quick **fox** saw [the dog](/d) and @Ada L.'],
    ['quick brown fox saw', 'slow red fox met', 'The slow **red fox** met [the dog](/d) and @Ada L.'],
    ['quick **brown', 'slow red', 'The slow **red fox** saw [the dog](/d) and @Ada L.'],
    ['**brown fox**', '*brown* cat', 'The quick *brown* cat saw [the dog](/d) and @Ada L.'],
    ['quick', '*quick*', 'The *quick* **brown fox** saw [the dog](/d) and @Ada L.'],
    ['(/d)', '(/e)', 'The quick **brown fox** saw [the dog](/e) and @Ada L.'],
    ['dog and @Ada L.', 'cat or @Ada L!', 'The quick **brown fox** saw [the cat](/d) or @Ada L!'],
    [' and @Ada L', '', 'The quick **brown fox** saw [the dog](/d).'],
    [' saw ', '\n\nsaw ', 'The quick **brown fox**\n\nsaw [the dog](/d) and @Ada L.'],
    [' saw ', '\\\nsaw ', 'The quick **brown fox**\\\nsaw [the dog](/d) and @Ada L.'],
    ['The quick', '## The quick', '## The quick **brown fox** saw [the dog](/d) and @Ada L.'],
    ['.', '.\n\n- more', 'The quick **brown fox** saw [the dog](/d) and @Ada L.\n\n- more'],
  ])('%j with %j', (quote, replacement, markdown) => {
    const rich = fragmentWith([fox]);
    rich.replace(quote, replacement);
    expect(rich.get()).toBe(markdown);
    expect(rich.shown()).toMatch(/link\(note\("the (dog|cat)"\)\)/);
    expect(rich.shown().includes('mention')).toBe(markdown.includes('@'));
  });

  it.each([
    ['Dover', '**Hull**', '| **Hull** | a\\|b |'],
    ['a\\|b |', 'a\\|b |\n| Hull | low |', '| Dover | a\\|b |\n| Hull | low |'],
    ['- [ ] open', '- [x] open', '- [x] open'],
    ['- two', '- two\n- three', '- one\n- two\n- three'],
    ['- one\n', '', '\n\n- two\n\n'],
    ['one two', 'both', '\n\n- both\n\n'],
    ['a * b', 'a **b**\nc', '```\na **b**\nc\n```'],
    ['Mind', 'Watch', 'Watch it'],
    ['Mind it', 'Mind it\n\nAfter.', 'Mind it\n\nAfter.'],
  ])('in other blocks, %j with %j', (quote, replacement, part) => {
    const rich = fragmentWith([
      table,
      node('bulletList', item(p('one')), item(p('two'))),
      node('codeBlock', 'a * b'),
      node('taskList', node('taskItem', p('open'))),
      node('callout', { tone: 'red' }, p('Mind it')),
      node('video', { src: 'v' }),
    ]);
    rich.replace(quote, replacement);
    expect(rich.get()).toContain(part);
    expect(rich.editor.read().toJSON().content).toEqual(
      expect.arrayContaining([
        expect.objectContaining({ type: 'callout', attrs: { tone: 'red' } }),
        { type: 'video', attrs: { src: 'v' } },
      ]),
    );
  });

  it.each([
    ['Ada', 'Bob', /"mention" node, which is one piece/],
    ['Mind it', 'Mind\n\nit', /"callout" node/],
    ['Figure', '**Figure**', /"caption" node is not known to take marks/],
    ['brown', 'brown\n\n', /cut bold text/],
    ['quick', 'quick\n\n| a |\n| - |\n\n', /not known to have tables/],
    ['quick', '![a](b)', /not known to have images/],
    ['quick', '\uFDD0', /U\+FDD0/],
  ])('refuses %j with %j whole, and says why', (quote, replacement, reason) => {
    const rich = fragmentWith([fox, node('callout', p('Mind it')), node('caption', 'Figure')]);
    const before = Y.encodeStateAsUpdate(rich.doc);
    expect(() => rich.replace(quote, replacement)).toThrow(reason);
    expect(Y.encodeStateAsUpdate(rich.doc)).toEqual(before);
  });

  it('changes a few items of a long list, and leaves the others unread', () => {
    const items = Array.from({ length: 9 }, (_, nth) => item(p(`step ${nth}`)));
    const rich = fragmentWith([node('orderedList', item(p('first'), node('callout', p('odd'))), ...items)]);
    rich.replace('step 4\n7. step 5', 'step 4\n   - inner\n7. new\n8. step 5');
    rich.replace('\n11. step 8', '');
    expect(rich.get()).toMatch(/6\. step 4\n {3}- inner\n7\. new\n8\. step 5\n9\. step 6\n10\. step 7$/);
    expect(rich.shown()).toContain('callout');
  });

  it('keeps the marks and nodes of a paragraph that a rewrite moves', () => {
    const rich = fragmentWith([
      fox,
      p('A second paragraph is here.'),
      p('So is a third, which is longer than both of the others together are, by far.'),
    ]);
    const [first, ...rest] = rich.get().split('\n\n');
    rich.rewrite([...rest, first].join('\n\n'));
    expect(rich.editor.read().lastChild?.toJSON()).toEqual(fragmentWith([fox]).editor.read().lastChild?.toJSON());
  });
});

describe('appending', () => {
  const markdown = '## More\n\n**a** *b* `c` [d](/e)\\\nf\n\n> g\n\n```\nh\n```\n\n---';

  it.each([
    ['default', starterKit, `${markdown}\n\n- i\n  1. ~~j~~`],
    ['prosemirror', proseMirror, `${markdown}\n\nSee ![k](/l).`],
  ])('writes the names of the editor of %s', (name, schema, added) => {
    const rich = fragmentWith([p('First.'), p()], schema, name);
    rich.append(`\n${added}\n`);
    expect(rich.get()).toBe(`First.\n\n${added}`);
    expect(rich.editor.read().lastChild?.textContent).toBe('');
  });

  it('goes by the names that the fragment has, whatever it is called', () => {
    const rich = fragmentWith([node('bullet_list', node('list_item', p('a')))], proseMirror, 'default');
    rich.append('- **b**');
    expect(rich.shown()).toContain('bullet_list(list_item(paragraph(strong("b"))))');
  });

  it('writes only what both families share while it cannot tell which it is', () => {
    const rich = fragmentWith([p('a')], proseMirror, 'body');
    expect(() => rich.append('Fine.\n\n**Not**')).toThrow(/not known to have bold text/);
    rich.append('# Fine');
    expect(rich.shown()).toBe('paragraph("a"), heading("Fine")');
  });

  it('keeps HTML and script links as text', () => {
    const rich = fragmentWith([p('a')], starterKit);
    rich.append('<b>x</b> [y](javascript:z)');
    expect(rich.shown()).toContain('paragraph("<b>x</b> [y](javascript:z)")');
  });
});
