// Stands in for a rich-text editor. For each line of input, it makes seeded changes to the fragment `default`.
import { createInterface } from 'node:readline';
import { connect } from 'coslate';
import * as prng from 'lib0/prng';
import * as Y from 'yjs';

const { URL: url, WORKSPACE: workspace, TOKEN: token } = process.env;
const me = await connect({ url, workspace, token });
const random = prng.create(1);
const pick = (options) => prng.oneOf(random, options);
const some = (most, make) => Array.from({ length: prng.int32(random, 0, most) }, make);

const WORDS = 'tide| | |  |🌊|潮|*|_|a_b|`|``|~|~~|\\|](|[|!|<br>|<a:b>|&amp;|# |1. |- |>|[x] |\n|\u00a0|\ufeff'.split(
  '|',
);
const MARKS = [
  { bold: {} },
  { strong: true },
  { em: {} },
  { strike: {} },
  { code: {} },
  { highlight: { color: 'red' } },
  { 'bold--abcd1234': {} },
  { link: { href: 'https://example.com/a' } },
  { link: { href: 'a (b)', title: 'Say "so"' } },
];
const marks = () => Object.assign({}, ...some(2, () => pick(MARKS)));
const words = () => [pick(WORDS), ...some(2, () => pick([...WORDS, '|']))].join('');

function element(name, attributes, children = []) {
  const node = new Y.XmlElement(name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.insert(0, children);
  return node;
}

function text() {
  const made = new Y.XmlText();
  made.applyDelta(some(6, () => ({ insert: words(), attributes: marks() })));
  return made;
}

const atom = () =>
  pick([
    () => element(pick(['hardBreak', 'hard_break']), {}),
    () => element('mention', pick([{ id: 7 }, { label: 'Ann', mentionSuggestionChar: '#' }])),
    () => element('image', { src: pick(['a b.png', 'data:image/png;base64,AAAA']), alt: words(), title: null }),
    () => element('math', pick([{ latex: 'x^2' }, { size: { wide: true } }])),
  ])();
const line = () => [text(), ...some(2, () => pick([text, atom])())];

function block(depth = 0) {
  const blocks = () => some(3, () => block(depth + 1));
  const items = (name) => some(3, () => element(name, { checked: prng.bool(random) }, blocks()));
  const row = () => element('tableRow', {}, items('tableCell'));
  const leaves = [
    () => element('paragraph', {}, line()),
    () => element('paragraph', {}, line()),
    () => element('paragraph', {}),
    () => element('heading', { level: pick([1, 3, '2', 9]) }, line()),
    () => element('codeBlock', { language: pick([null, 'py', 'a b']) }, [text()]),
    () => element('horizontalRule', {}),
    atom,
  ];
  const containers = [
    () => element(pick(['blockquote', 'details']), {}, blocks()),
    () => element('bullet_list', {}, items('list_item')),
    () => element('orderedList', pick([{}, { start: 9 }, { order: 0 }]), items('listItem')),
    () => element('taskList', {}, items('taskItem')),
    () => element('table', {}, some(3, row)),
  ];
  return pick(depth < 2 ? [...leaves, ...containers] : leaves)();
}

const fragment = me.shared.doc.getXmlFragment('default');
let deepest = me.shared.doc.getXmlFragment('deep');
me.shared.doc.transact(() => {
  for (let depth = 0; depth < Number(process.env.DEPTH ?? 0); depth++) {
    const quote = new Y.XmlElement('blockquote');
    deepest.insert(0, [quote]);
    deepest = quote;
  }
});
for await (const count of createInterface({ input: process.stdin })) {
  me.shared.doc.transact(() => {
    fragment.push(Array.from({ length: Number(count) }, () => block()));
    const typed = pick([...fragment.createTreeWalker((node) => node instanceof Y.XmlText)]);
    typed.insert(0, 'typed');
    typed.format(1, 2, marks());
  });
  await me.saved();
  console.log('saved');
}
await me.close();
