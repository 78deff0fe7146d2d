import * as Y from 'yjs';
import type { AnnotatedText } from '../../shared/annotations/annotated.js';
import { keepConflicts } from '../../shared/annotations/stored-suggestions.js';
import { CoslateError, quote } from '../../shared/base/errors.js';
import type { Work } from '../../shared/base/slices.js';
import type { TextFormat } from '../../shared/merge/format.js';
import type { TextPatch } from '../../shared/merge/patch.js';
import type { Span } from '../../shared/protocol/operations/history.js';
import type { CORE_OPERATIONS, Parsed, Result } from '../../shared/protocol/operations/table.js';
import { fragmentsOf } from '../../shared/rich/fragments.js';
import type { Step } from '../../shared/rich/writing.js';
import { blame } from '../../shared/state/blame.js';
import { assertPlain, fragmentOf, readingRich } from '../../shared/state/content.js';
import { type EditText, editText, replaceText } from '../../shared/state/decided-writes.js';
import { writePatch } from '../../shared/state/patches.js';
import { type Removal, removalsOf } from '../../shared/state/removals.js';
import { rewriteText } from '../../shared/state/rewrite.js';
import { planningAppend, planningEdits, writeAtOnce, writeSteps } from '../../shared/state/rich-writes.js';
import type { Source } from '../../shared/state/source.js';
import { continueStream, MAX_STREAM_SPACE, type StreamEnd, startStream } from '../../shared/state/streams.js';
import { Text } from '../../shared/state/text.js';
import { cleanText, isHighSurrogate, visibleText } from '../../shared/yjs/characters.js';
import { createDoc } from '../../shared/yjs/doc.js';
import { textRoot } from '../../shared/yjs/roots.js';
import { itemAt } from '../../shared/yjs/structs.js';
import { firstItem } from '../../shared/yjs/types.js';
import type { Context } from '../dispatch/context.js';
import type { Deferred, Handlers } from '../dispatch/handler.js';
import type { Workspace } from '../engine/workspace.js';
import { writeAttributed } from '../history/attributed-writer.js';
import { readPast, withPast } from '../history/past.js';
import { textAt } from '../history/recent.js';

type TextOperation = Exclude<Extract<keyof typeof CORE_OPERATIONS, `text.${string}`>, 'text.suggest'>;

const ADDRESS_FIELDS = ['name', 'section', 'path', 'document'] as const;

/** Which text a call is about, with what it says of the reading that it rests on and of the words that it writes. */
export type TextAddress = Pick<Parsed<'text.get'>, 'partition' | (typeof ADDRESS_FIELDS)[number]> &
  Partial<Record<'base' | 'anchor' | 'proposed' | 'replacement' | 'text', string | undefined>> & {
    readonly read?: number | undefined;
    readonly at?: unknown;
  };

/** To `edit` a text it must be there, and a `write` creates it. Only `write` may change anything. */
export type TextUse = 'read' | 'edit' | 'write';

export interface TextHooks {
  /** The name of the text at an address of the feature's own kind. Throws if there is no such text. */
  textNameAt?(context: Context, address: TextAddress, use: TextUse): string | undefined;
  /** Throws if the text with this name may not be changed, since the feature has deleted it. */
  assertNotDeleted?(context: Context, address: TextAddress, name: string): void;
  /** How to merge the text at an address of the feature's own kind, if the caller does not say. */
  textFormat?(context: Context, address: TextAddress, name: string): TextFormat | undefined;
  /** What `text.get` adds about the text at an address of the feature's own kind. */
  textFacts?(context: Context, address: TextAddress, name: string): Partial<Result<'text.get'>> | undefined;
  /** A text's annotations, if the feature keeps any for it. Conflicts of a rewrite then stay there as suggestions. */
  annotatedText?(context: Context, partition: string, name: string): AnnotatedText | undefined;
}

/**
 * It is looked up anew for each step, so a write to a text that a feature has removed is refused. A fragment's first
 * reading is done in slices before the handler goes on.
 */
export function nameOf(hooks: readonly TextHooks[], context: Context, address: TextAddress, use: TextUse): string {
  // A fragment that an earlier step of a batch has begun would be gone when the handler runs again.
  const isFirst = context.workspace.contents.edited().length === 0;
  const name = nameAt(hooks, context, address, use);
  const { doc } = context.source(address.partition);
  const fragment = isFirst && fragmentOf(doc, name);
  if (fragment && fragmentsOf(doc).isUnread(fragment))
    context.buildFirst(address.partition, (built) => readingRich(built, name));
  return name;
}

function nameAt(hooks: readonly TextHooks[], context: Context, address: TextAddress, use: TextUse): string {
  if (ADDRESS_FIELDS.filter((field) => address[field] !== undefined).length !== 1) {
    throw new CoslateError(
      'invalid_input',
      'Give either "name", for a text, or "section", for a draft, or "path" or "document", for a document.',
    );
  }
  if (address.name !== undefined) {
    for (const hook of use === 'read' ? [] : hooks) hook.assertNotDeleted?.(context, address, address.name);
    return address.name;
  }
  for (const hook of hooks) {
    const name = hook.textNameAt?.(context, address, use);
    if (name !== undefined) return name;
  }
  throw new CoslateError('invalid_input', 'Give only "name": no feature of this server finds a text in another way.');
}

/** The format that the caller gave, or else that of the text. */
export const formatFor = (
  hooks: readonly TextHooks[],
  context: Context,
  address: TextAddress & { format?: TextFormat | undefined },
  name: string,
): TextFormat =>
  address.format ?? hooks.map((hook) => hook.textFormat?.(context, address, name)).find(Boolean) ?? 'prose';

/** Finishes with a text as it was at a revision. An earlier revision is read outside the loop. */
export function withTextAt<T>(
  context: Context<Workspace>,
  { partition, name }: { partition: string; name: string },
  revision: number,
  finish: (now: Context<Workspace>, text: string) => T | Promise<T>,
): T | Promise<T> | Deferred<T> {
  const { contents } = context.workspace;
  if (contents.edited().length > 0) {
    throw new CoslateError('invalid_input', 'In a batch, give the text that you read rather than its revision.');
  }
  // This also builds the present document, through which a recent revision is read.
  const present = new Text(context.source(partition), name).get();
  if (revision === contents.head.revision) return finish(context, present);
  return withPast(context, [partition], async (past) => {
    const text = await textAt(past, partition, name, revision);
    return (now) => finish(now, text);
  });
}

function* othersRemoved({ caller }: Context, before: readonly Span[], patch: TextPatch): Work<Removal[]> {
  return (yield* removalsOf(before, patch)).filter(({ author }) => author !== caller.name);
}

const FEW_EDITS = 64;
const FEW_DELETIONS = 256;
/** A text with no more items than this is read in a few milliseconds. */
const FEW_ITEMS = 10_000;

function hasFewItems({ doc }: Source, name: string): boolean {
  let item = firstItem(textRoot(doc, name));
  for (let count = 0; item && count < FEW_ITEMS; count++) item = item.right;
  return !item;
}

/** A write in slices counts as adding, and a full partition must still take one that only deletes. */
const mustBeWhole = ({ edits }: TextPatch): boolean =>
  edits.length <= FEW_DELETIONS && edits.every(({ insert }) => insert === '');

/** Writes in slices a patch of many edits, or one to a much edited text. Check the caller's right to write first. */
const editIn = (context: Context): EditText =>
  function* (source, name, patch) {
    const rich = yield* readingRich(source.doc, name);
    if (rich) yield* writeRich(context, source, name, yield* planningEdits(source.doc, name, rich, patch.edits));
    else if (mustBeWhole(patch) || (patch.edits.length <= FEW_EDITS && hasFewItems(source, name)))
      yield* editText(source, name, patch);
    else yield* writeAttributed(context, source.name, (writer) => writePatch(writer, name, patch));
  };

function* writeRich(context: Context, source: Source, name: string, steps: readonly Step[]): Work {
  if (steps.length <= FEW_DELETIONS) writeAtOnce(source, name, steps);
  else yield* writeAttributed(context, source.name, (writer) => writeSteps(writer, steps));
}

function* appendRich(context: Context, source: Source, name: string, markdown: string): Work<undefined> {
  const rich = yield* readingRich(source.doc, name);
  if (rich) yield* writeRich(context, source, name, yield* planningAppend(source.doc, name, rich, markdown));
}

/** Whoever accepts such a conflict must know that the code may need more. */
const CODE_NOTE = 'None of this rewrite landed. Its changes that did not conflict are not suggested.';

/** Merges a rewrite. Its conflicts stay as suggestions, if the text has annotations. */
function* rewrite(
  hooks: readonly TextHooks[],
  context: Context,
  address: TextAddress & { format?: TextFormat | undefined },
  base: string,
  proposed: string,
): Work<Result<'text.rewrite'>> {
  const [source, name] = [context.writable(address.partition), nameOf(hooks, context, address, 'write')];
  const format = formatFor(hooks, context, address, name);
  const before = yield* blame(source, name);
  const merge = yield* rewriteText(source, { name, base, proposed, format }, editIn(context));
  const { conflicts, merged } = merge;
  for (const hook of conflicts.length > 0 ? hooks : []) {
    const annotated = hook.annotatedText?.(context, address.partition, name);
    if (annotated) keepConflicts(annotated, { base, proposed, note: format === 'code' ? CODE_NOTE : undefined }, merge);
  }
  return { conflicts, merged, removed: yield* othersRemoved(context, before, merge) };
}

/** What a splice makes of a text, by the handle's own rules. */
function spliced(like: Source, name: string, base: string, input: Parsed<'text.splice'>): string {
  const doc = createDoc();
  textRoot(doc, name).insert(0, base);
  const { host, authorOf, watch } = like;
  const write: Source['write'] = (_write, change) => doc.transact(change);
  const text = new Text({ name: like.name, host, authorOf, watch, doc, write }, name);
  text.splice(input.index, input.deleteCount, input.text);
  return text.get();
}

/** Changes whenever a partition's document is begun anew, which gives its characters new ids. */
const generationOf = ({ directory }: Context, partition: string): number =>
  directory.partitions.get(partition)?.generation ?? 0;

/** `<generation>.<clock>`, and if the run ends in white space, the id of its last word and that white space in hex. */
const ANCHOR = new RegExp(
  String.raw`^(\d+)\.(\d+)(?:\.(\d{1,16})\.(\d{1,16})\.((?:[\da-f]{2}){1,${MAX_STREAM_SPACE}}))?$`,
);

function anchorOf(generation: number, { last, word, space }: StreamEnd): string {
  const bytes = Buffer.from(space.replaceAll('\r\n', '\n'));
  const tail = space && bytes.length <= MAX_STREAM_SPACE ? [word.client, word.clock, bytes.toString('hex')] : [];
  return [generation, last.clock, ...tail].join('.');
}

type Anchored = StreamEnd & { readonly last: Y.ID; readonly character: string };

/** The character that an anchor names. It must be a whole one that the caller wrote in this text. */
function anchored(context: Context, source: Source, name: string, anchor: string): Anchored {
  const parts = ANCHOR.exec(anchor);
  const [, generation, clock, wordClient = 0, wordClock = 0] = parts?.map(Number) ?? [];
  const space = Buffer.from(parts?.[5] ?? '', 'hex').toString();
  const client = context.directory.serverClientIds.get(context.caller.name);
  // After a load, items get their final parent only once the root has been asked for.
  const root = textRoot(source.doc, name);
  if (generation === generationOf(context, source.name) && client !== undefined && clock !== undefined) {
    const id = Y.createID(client, clock);
    const item = itemAt(source.doc, id);
    if (item && item.parent === root) {
      const character = visibleText(item).charAt(clock - item.id.clock);
      const word = space ? Y.createID(wordClient, wordClock) : id;
      const holder = itemAt(source.doc, word);
      const isWhole = !holder || !isHighSurrogate(visibleText(holder).charCodeAt(word.clock - holder.id.clock));
      if (isWhole && !space.trim() && !isHighSurrogate(character.charCodeAt(0)))
        return { last: id, word, space, character };
    }
  }
  throw new CoslateError(
    'stale',
    `That anchor is not one of your streams into ${quote(name)}, or the text was erased since. Read the text, and go on without an anchor.`,
  );
}

export const textHandlers = (hooks: readonly TextHooks[]): Handlers<TextOperation> => ({
  'text.get'(context, { from, limit = Infinity, ...address }) {
    const { partition, at } = address;
    const name = nameOf(hooks, context, address, 'read');
    const facts = hooks.map((hook) => hook.textFacts?.(context, address, name)).find(Boolean);
    const rich = fragmentOf(context.source(partition).doc, name) && { rich: true };
    const page = (_now: Context, all: string): Result<'text.get'> => {
      const whole = (index: number): number =>
        Math.min(all.length, isHighSurrogate(all.charCodeAt(index - 1)) ? index + 1 : index);
      const next = whole(from + limit);
      return { text: all.slice(whole(from), next), next, length: all.length, ...facts, ...rich };
    };
    if (at !== undefined) return withTextAt(context, { partition, name }, at, page);
    return page(context, new Text(context.source(partition), name).get());
  },

  async 'text.blame'(context, input) {
    const { partition, at } = input;
    const name = nameOf(hooks, context, input, 'read');
    if (at === undefined) return { spans: await context.run(blame(context.source(partition), name)) };
    return readPast(context, [partition], async (past) => ({
      spans: await past.run(blame(await past.load(await past.contents(await past.resolve(at)), partition), name)),
    }));
  },

  'text.append'(context, input) {
    const [source, name] = [context.writable(input.partition), nameOf(hooks, context, input, 'write')];
    if (fragmentOf(source.doc, name))
      return context.run(appendRich(context, source, name, cleanText(input.text, name)));
    new Text(source, name).append(input.text);
    return undefined;
  },

  async 'text.replace'(context, input) {
    const source = context.writable(input.partition);
    await context.run(replaceText(source, { ...input, name: nameOf(hooks, context, input, 'edit') }, editIn(context)));
  },

  'text.rewrite'(context, address) {
    const { base, read, proposed } = address;
    const merge = (now: Context, text: string) => now.run(rewrite(hooks, now, address, text, proposed));
    context.writable(address.partition);
    if (base !== undefined && read === undefined) return merge(context, base);
    if (base === undefined && read !== undefined)
      return withTextAt(context, { ...address, name: nameOf(hooks, context, address, 'read') }, read, merge);
    throw new CoslateError(
      'invalid_input',
      'A rewrite must say what it read: give either "read", the revision of that reading, or "base", its text.',
    );
  },

  'text.splice'(context, input) {
    context.writable(input.partition);
    const address = { partition: input.partition, name: nameOf(hooks, context, input, 'read') };
    return withTextAt(context, address, input.read, async (now, base) => {
      const [source, name] = [now.writable(input.partition), nameOf(hooks, now, input, 'write')];
      const text = new Text(source, name);
      if (text.get() !== base || fragmentOf(source.doc, name))
        return now.run(rewrite(hooks, now, input, base, spliced(source, name, base, input)));
      const before = await now.run(blame(source, name));
      text.splice(input.index, input.deleteCount, input.text);
      const edits = [{ index: input.index, remove: input.deleteCount, insert: input.text }];
      return { conflicts: [], merged: false, removed: await now.run(othersRemoved(now, before, { edits, moves: [] })) };
    });
  },

  'text.stream'(context, input) {
    const [source, name] = [context.writable(input.partition), nameOf(hooks, context, input, 'write')];
    assertPlain(source.doc, name, 'stream into');
    const content = cleanText(input.text, name);
    const after = input.anchor === undefined ? undefined : anchored(context, source, name, input.anchor);
    let anchor = '';
    source.write({ kind: 'text', name, action: 'stream', content }, (transaction) => {
      const root = textRoot(transaction.doc, name);
      const end = after ? continueStream(transaction, root, after, content) : startStream(transaction, root, content);
      // A CRLF that came in two pieces is still written as LF.
      if (after?.character === '\r' && content.startsWith('\n'))
        Y.getItemCleanStart(transaction, after.last).delete(transaction);
      anchor = anchorOf(generationOf(context, input.partition), end);
    });
    return { anchor };
  },
});
