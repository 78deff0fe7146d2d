import * as Y from 'yjs';
import type { Work } from '../base/slices.js';
import { childOf } from '../yjs/type-content.js';
import { firstItem, type Type } from '../yjs/types.js';
import type { RichText } from './fragments.js';
import { DEFAULT_NAMES, isText, type Kind, kindNamed, kindOf, NAMES, nameOf } from './nodes.js';
import { refusal } from './parse.js';
import type { Block } from './print.js';

// An editor deletes a node whose name its schema lacks, with all that is in it, and likewise a text with such a mark.

/** The names in an editor's schema. */
export interface Declared {
  readonly nodes: readonly string[];
  readonly marks: readonly string[];
  /** The nodes that stand inside a line. */
  readonly inline?: readonly string[] | undefined;
}

/** What Tiptap's StarterKit has, and what prosemirror-schema-basic has. */
const USUAL: readonly (readonly Kind[])[] = [
  ['heading', 'quote', 'fence', 'rule', 'break', 'link', 'bold', 'italic', 'code', 'bullets', 'numbers', 'strike'],
  ['heading', 'quote', 'fence', 'rule', 'break', 'link', 'bold', 'italic', 'code', 'image'],
];
/** The parts that a schema must have if it has the whole. */
const WHOLES: { readonly [K in Kind]?: readonly Kind[] } = {
  item: ['bullets', 'numbers'],
  task: ['tasks'],
  row: ['table'],
  cell: ['table'],
  header: ['table'],
};
const CALLED: { readonly [K in Kind]?: string } = {
  quote: 'block quotes',
  fence: 'code blocks',
  rule: 'horizontal rules',
  bullets: 'bullet lists',
  numbers: 'numbered lists',
  tasks: 'task lists',
  break: 'line breaks',
  bold: 'bold text',
  italic: 'italic text',
  strike: 'struck text',
  code: 'inline code',
};

const INLINE_IMAGE = '<inline image>';
const NESTED_TASK = '<block in a task>';

const used = new WeakMap<Block, ReadonlySet<string>>();

/** The names of the nodes and marks in a block. */
function* namesIn(block: Block): Work<ReadonlySet<string>> {
  const names = new Set<string>();
  const nodes: Type[] = [block.top];
  for (const node of nodes) {
    names.add(nameOf(node));
    for (let item = firstItem(node); item; item = item.right) {
      const child = item.deleted ? undefined : childOf(item);
      if (item.content instanceof Y.ContentFormat && !item.deleted) names.add(item.content.key);
      if (!child) continue;
      nodes.push(child);
      if (kindOf(child) === 'image' && ['paragraph', 'heading'].includes(kindOf(node) ?? '')) names.add(INLINE_IMAGE);
      if (kindOf(node) === 'task' && !isText(child) && kindOf(child) !== 'paragraph') names.add(NESTED_TASK);
    }
    yield;
  }
  used.set(block, names);
  return names;
}

/** What may be written into one fragment, and under which names. */
export class Vocabulary {
  readonly #names = new Map<Kind, string>();
  readonly #family: number;
  readonly #isDeclared: boolean;
  readonly hasInlineImages: boolean;
  readonly hasNestedTasks: boolean;

  /** A declared schema decides. Without one, a fragment takes what it has already, and what its family usually has. */
  static *of(rich: RichText, name: string, declared: Declared | undefined): Work<Vocabulary> {
    const seen = new Set<string>();
    for (const [nth, { block }] of rich.blocks.entries()) {
      for (const one of used.get(block) ?? (yield* namesIn(block))) seen.add(one);
      if (nth % 256 === 0) yield;
    }
    return new Vocabulary(name, seen, declared);
  }

  private constructor(name: string, seen: ReadonlySet<string>, declared: Declared | undefined) {
    for (const one of declared ? [...declared.nodes, ...declared.marks] : seen) {
      const kind = kindNamed(one);
      if (kind) this.#names.set(kind, one.replace(/--.*/, ''));
    }
    const votes = [...this.#names].flatMap(([kind, one]) => {
      const [first, second] = NAMES[kind];
      // Many schemas of ProseMirror's family call their own addition "strike" too.
      return first === second || kind === 'strike' ? [] : one === first ? 0 : 1;
    });
    this.#family = new Set(votes).size > 1 ? -1 : (votes[0] ?? DEFAULT_NAMES.indexOf(name));
    this.#isDeclared = declared !== undefined;
    this.hasNestedTasks = seen.has(NESTED_TASK);
    this.hasInlineImages =
      declared?.inline?.includes('image') ?? (seen.has(INLINE_IMAGE) || (!seen.has('image') && this.#family === 1));
  }

  /** In Tiptap, code takes no other mark. */
  get codeStandsAlone(): boolean {
    return this.#family !== 1;
  }

  /** Throws if the editor may not have it. */
  nameFor(kind: Kind): string {
    const name = this.#find(kind);
    if (name) return name;
    const what = CALLED[kind] ?? `${kind}s`;
    throw refusal(
      this.#isDeclared
        ? `its editor has no ${what}. Write it without them.`
        : `its editor is not known to have ${what}, and would delete what it does not have. Write it without that, or have the application declare its editor's schema.`,
    );
  }

  #find(kind: Kind): string | undefined {
    const known = this.#names.get(kind);
    if (known || kind === 'paragraph') return known ?? (this.#isDeclared ? undefined : kind);
    if (this.#isDeclared) return undefined;
    const [first, second] = NAMES[kind];
    if (this.#family < 0) return first === second && USUAL.every((usual) => usual.includes(kind)) ? first : undefined;
    const isThere = USUAL[this.#family]?.includes(kind) || WHOLES[kind]?.some((whole) => this.#find(whole));
    return isThere ? NAMES[kind][this.#family] : undefined;
  }
}
