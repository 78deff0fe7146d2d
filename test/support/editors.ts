import { getSchema, Mark, Node } from '@tiptap/core';
import { TaskItem, TaskList } from '@tiptap/extension-list';
import { Schema } from '@tiptap/pm/model';
import { addListNodes } from '@tiptap/pm/schema-list';
import { Transform } from '@tiptap/pm/transform';
import StarterKit from '@tiptap/starter-kit';
import { initProseMirrorDoc, updateYFragment } from '@tiptap/y-tiptap';
import { expect } from 'vitest';
import * as Y from 'yjs';

// Real schemas and the real binding, without a view.

const withAttributes = (...names: string[]) => ({
  addAttributes: () => Object.fromEntries(names.map((name) => [name, { default: null }])),
});

export const starterKit = getSchema([StarterKit]);

/** StarterKit, with the usual extensions and some of a product's own. */
export const tiptap = getSchema([
  StarterKit,
  TaskList,
  TaskItem,
  Node.create({ name: 'table', group: 'block', content: 'tableRow+' }),
  Node.create({ name: 'tableRow', content: '(tableCell | tableHeader)*' }),
  Node.create({ name: 'tableCell', content: 'block+' }),
  Node.create({ name: 'tableHeader', content: 'block+' }),
  Node.create({ name: 'image', group: 'block', ...withAttributes('src', 'alt', 'title', 'width') }),
  Node.create({ name: 'mention', group: 'inline', inline: true, atom: true, ...withAttributes('id', 'label') }),
  Node.create({ name: 'callout', group: 'block', content: 'paragraph', ...withAttributes('tone') }),
  Node.create({ name: 'caption', group: 'block', content: 'text*', marks: '' }),
  Node.create({ name: 'video', group: 'block', ...withAttributes('src') }),
  Mark.create({ name: 'note', excludes: '', ...withAttributes('id') }),
]);

const basic = new Schema({
  nodes: {
    doc: { content: 'block+' },
    paragraph: { group: 'block', content: 'inline*' },
    heading: { group: 'block', content: 'inline*', attrs: { level: { default: 1 } } },
    blockquote: { group: 'block', content: 'block+' },
    code_block: { group: 'block', content: 'text*', marks: '' },
    horizontal_rule: { group: 'block' },
    text: { group: 'inline' },
    image: { group: 'inline', inline: true, attrs: { src: {}, alt: { default: null }, title: { default: null } } },
    hard_break: { group: 'inline', inline: true },
  },
  marks: { link: { attrs: { href: {}, title: { default: null } } }, em: {}, strong: {}, code: {} },
});

/** The names and rules of ProseMirror's basic schema, with its lists. */
export const proseMirror = new Schema({
  nodes: addListNodes(basic.spec.nodes, 'paragraph block*', 'block'),
  marks: basic.spec.marks,
});

/** A node as JSON. A string is text, and an object without a type gives the attributes. */
export const node = (type: string, ...parts) => ({
  type,
  attrs: parts.find((part) => typeof part === 'object' && !part.type),
  content: parts.flatMap((part) => (typeof part === 'string' ? text(part) : part.type ? part : [])),
});
export const text = (words: string, ...marks) => ({
  type: 'text',
  text: words,
  marks: marks.map((mark) => (typeof mark === 'string' ? { type: mark } : mark)),
});
export const p = (...parts) => node('paragraph', ...parts);

/** An editor on a fragment. */
export function editorOn(doc: Y.Doc, schema = tiptap, name = 'default') {
  const fragment = doc.getXmlFragment(name);
  const write = (next, meta = initProseMirrorDoc(fragment, schema).meta) =>
    doc.transact(() => updateYFragment(doc, fragment, next, meta));
  return {
    fragment,
    set: (...content) => write(schema.nodeFromJSON({ type: 'doc', content })),

    /** What it shows. It fails if the binding would delete anything, or the schema does not hold. */
    read() {
      const copy = new Y.Doc();
      Y.applyUpdate(copy, Y.encodeStateAsUpdate(doc));
      const before = copy
        .getXmlFragment(name)
        .toString()
        .replace(/<\/?[^>]*>/g, '');
      const elements = () =>
        [...copy.getXmlFragment(name).createTreeWalker((one) => one instanceof Y.XmlElement)].length;
      const count = elements();
      const shown = initProseMirrorDoc(copy.getXmlFragment(name), schema).doc;
      expect([
        elements(),
        copy
          .getXmlFragment(name)
          .toString()
          .replace(/<\/?[^>]*>/g, ''),
      ]).toEqual([count, before]);
      shown.check();
      return shown;
    },

    /** Makes a change at the position in front of some words, which must be in one text node. */
    at(words: string, change: (transform: Transform, position: number) => unknown) {
      const { doc: shown, meta } = initProseMirrorDoc(fragment, schema);
      let position = -1;
      shown.descendants((one, start) => {
        if (position < 0 && one.text?.includes(words)) position = start + one.text.indexOf(words);
      });
      expect(position, `the place of ${words}`).toBeGreaterThan(-1);
      const transform = new Transform(shown);
      change(transform, position);
      write(transform.doc, meta);
    },

    type(words: string, before: string) {
      this.at(before, (transform, position) =>
        transform.insert(position, schema.text(words, transform.doc.resolve(position).marks())),
      );
    },
  };
}
