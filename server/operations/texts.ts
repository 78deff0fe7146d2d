import * as Y from 'yjs';
import { CoslateError, quote } from '../../shared/protocol/errors.js';
import { SHARED } from '../../shared/protocol/names.js';
import type { OperationName, Parsed, Result } from '../../shared/protocol/operations/table.js';
import {
  cleanText,
  continueRun,
  isHighSurrogate,
  startRun,
  textRoot,
  visibleText,
} from '../../shared/state/characters.js';
import { replaceText, rewriteText } from '../../shared/state/decisions.js';
import type { TextConflict } from '../../shared/state/merge.js';
import { createDoc, type Source } from '../../shared/state/source.js';
import { Text } from '../../shared/state/text.js';
import { Article } from '../../shared/workflow/article/article.js';
import { keepConflicts } from '../../shared/workflow/article/suggestions.js';
import { withPast } from '../history/past.js';
import type { Workspace } from '../workspace/workspace.js';
import type { Context } from './context.js';
import type { Handlers } from './handler.js';
import type { Later } from './later.js';

type Address = Pick<Parsed<'text.get'>, 'partition' | 'name' | 'section'>;

/** A section's draft is looked up anew for each request, so a write to a removed section is refused. */
function nameOf(context: Context, { partition, name, section }: Address): string {
  if (name !== undefined && section === undefined) return name;
  if (name === undefined && section !== undefined && partition === SHARED)
    return new Article(context.article).section(section).draft.name;
  throw new CoslateError(
    'invalid_input',
    'Give either "name", for a text, or "section", for a draft. Drafts are in the partition "shared".',
  );
}

/** Finishes with a text as it was at a revision. An earlier revision is read from the log, outside the loop. */
export function withTextAt<T>(
  context: Context<Workspace>,
  address: Address,
  revision: number,
  finish: (now: Context<Workspace>, text: string) => T,
): T | Later<T> {
  const { partition } = address;
  const name = nameOf(context, address);
  const { contents } = context.workspace;
  if (contents.edited().length > 0) {
    throw new CoslateError('invalid_input', 'In a batch, give the text that you read rather than its revision.');
  }
  if (revision === contents.head.revision) return finish(context, new Text(context.source(partition), name).get());
  return withPast(context, [partition], async (past) => {
    const text = new Text(past.source(await past.contents(await past.resolve(revision)), partition), name).get();
    return (now) => finish(now, text);
  });
}

/** Merges a rewrite. Its conflicts with a section's draft stay on the section, as suggestions. */
function rewrite(context: Context, address: Address, base: string, proposed: string): TextConflict[] {
  const [source, name] = [context.writable(address.partition), nameOf(context, address)];
  const conflicts = rewriteText(source, { name, base, proposed });
  if (address.partition === SHARED) keepConflicts(context.article, name, proposed, conflicts);
  return conflicts;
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

/** The character that an anchor names. It must be a whole one that the caller wrote in this text. */
function anchored(context: Context, source: Source, name: string, anchor: string): { id: Y.ID; character: string } {
  const [, generation, clock] = /^(\d+)\.(\d+)$/.exec(anchor)?.map(Number) ?? [];
  const client = context.directory.scribes.get(context.caller.name);
  const { store } = source.doc;
  // After a load, items get their final parent only once the root has been asked for.
  const root = textRoot(source.doc, name);
  if (generation === generationOf(context, source.name) && client !== undefined && clock !== undefined) {
    const id = Y.createID(client, clock);
    const item = clock < Y.getState(store, client) ? Y.getItem(store, id) : undefined;
    if (item instanceof Y.Item && item.parent === root) {
      const character = visibleText(item).charAt(clock - item.id.clock);
      if (!isHighSurrogate(character.charCodeAt(0))) return { id, character };
    }
  }
  throw new CoslateError(
    'stale',
    `That anchor is not one of your streams into ${quote(name)}, or the text was erased since. Read the text, and go on without an anchor.`,
  );
}

export const textHandlers: Handlers<Exclude<Extract<OperationName, `text.${string}`>, 'text.blame'>> = {
  'text.get'(context, { at, from, limit = Infinity, ...address }) {
    const page = (_now: Context, all: string): Result<'text.get'> => {
      const whole = (index: number): number =>
        Math.min(all.length, isHighSurrogate(all.charCodeAt(index - 1)) ? index + 1 : index);
      const next = whole(from + limit);
      return { text: all.slice(whole(from), next), next, length: all.length };
    };
    if (at !== undefined) return withTextAt(context, address, at, page);
    return page(context, new Text(context.source(address.partition), nameOf(context, address)).get());
  },

  'text.append'(context, input) {
    new Text(context.writable(input.partition), nameOf(context, input)).append(input.text);
    return {};
  },

  'text.replace'(context, input) {
    replaceText(context.writable(input.partition), { ...input, name: nameOf(context, input) });
    return {};
  },

  'text.rewrite'(context, { base, read, proposed, ...address }) {
    const merge = (now: Context, text: string) => ({
      conflicts: rewrite(now, address, text, proposed),
    });
    context.writable(address.partition);
    if (base !== undefined && read === undefined) return merge(context, base);
    if (base === undefined && read !== undefined) return withTextAt(context, address, read, merge);
    throw new CoslateError(
      'invalid_input',
      'A rewrite must say what it read: give either "read", the revision of that reading, or "base", its text.',
    );
  },

  'text.splice'(context, input) {
    context.writable(input.partition);
    return withTextAt(context, input, input.read, (now, base) => {
      const [source, name] = [now.writable(input.partition), nameOf(now, input)];
      const text = new Text(source, name);
      if (text.get() !== base) return { conflicts: rewrite(now, input, base, spliced(source, name, base, input)) };
      text.splice(input.index, input.deleteCount, input.text);
      return { conflicts: [] };
    });
  },

  'text.stream'(context, input) {
    const [source, name] = [context.writable(input.partition), nameOf(context, input)];
    const content = cleanText(input.text, name);
    const after = input.anchor === undefined ? undefined : anchored(context, source, name, input.anchor);
    let clock = 0;
    source.write({ kind: 'text', name, action: 'stream', content }, (transaction) => {
      const root = textRoot(transaction.doc, name);
      ({ clock } = after ? continueRun(transaction, root, after.id, content) : startRun(transaction, root, content));
      // A CRLF that came in two pieces is still written as LF.
      if (after?.character === '\r' && content.startsWith('\n'))
        Y.getItemCleanStart(transaction, after.id).delete(transaction);
    });
    return { anchor: `${generationOf(context, input.partition)}.${clock}` };
  },
};
