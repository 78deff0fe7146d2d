import { accept } from '../../shared/annotations/accepting.js';
import { type AnnotatedText, anchorsOf } from '../../shared/annotations/annotated.js';
import { Feedback } from '../../shared/annotations/comments.js';
import { findSpot, spotOn } from '../../shared/annotations/exact-places.js';
import { assertChanges, idOf } from '../../shared/annotations/new-suggestion.js';
import { deleterOf, exactSuggestion, mapOf, openIn, store } from '../../shared/annotations/stored-suggestions.js';
import { suggestRewrite } from '../../shared/annotations/suggesting.js';
import { assertOwn, select } from '../../shared/annotations/suggestions.js';
import { CoslateError, quote } from '../../shared/base/errors.js';
import { randomId } from '../../shared/base/runtime.js';
import type { Work } from '../../shared/base/slices.js';
import type { annotationOperations } from '../../shared/protocol/operations/annotations.js';
import type { Parsed } from '../../shared/protocol/operations/table.js';
import { editOf, type Quoted } from '../../shared/rich/quotations.js';
import { readingRich } from '../../shared/state/content.js';
import { eraseKeys } from '../../shared/state/map.js';
import { writePatch } from '../../shared/state/patches.js';
import { findingQuote } from '../../shared/state/quotations.js';
import { assertTakes, planningEdits, writeSteps } from '../../shared/state/rich-writes.js';
import { cleanText } from '../../shared/yjs/characters.js';
import type { Context } from '../dispatch/context.js';
import type { Handlers } from '../dispatch/handler.js';
import { canWrite } from '../engine/admission/access.js';
import { writeAttributed } from '../history/attributed-writer.js';
import { checkAnnotationQuota } from './annotation-quota.js';
import { formatFor, nameOf, type TextAddress, type TextHooks, withTextAt } from './texts.js';

/** The text at an address, with its annotations, which the caller must be allowed to add to. */
function annotatedAt(hooks: readonly TextHooks[], context: Context, address: TextAddress): AnnotatedText {
  const source = context.annotatable(address.partition);
  const name = nameOf(hooks, context, address, 'edit');
  for (const hook of hooks) {
    const annotated = hook.annotatedText?.(context, address.partition, name);
    if (annotated) return { ...annotated, source };
  }
  throw new CoslateError(
    'not_found',
    `${quote(name)} is no document or draft, or was deleted. Only those take comments and suggestions.`,
  );
}

/** Runs a handler's writes to a text's annotations, and holds a commenter to its quota. */
export async function annotating<T>(
  context: Context,
  text: AnnotatedText,
  write: (text: AnnotatedText) => T,
): Promise<Awaited<T>> {
  const partition = text.source.name;
  const result = await write({ ...text, source: context.annotatable(partition) });
  if (!canWrite(context.caller, partition)) await context.run(checkAnnotationQuota(context, partition));
  return result;
}

const findingQuoteIn = (text: AnnotatedText, quotation: string): Work<Quoted> =>
  findingQuote(anchorsOf(text), cleanText(quotation, 'of a quotation'), text.label);

function* addSuggestion({ caller, now }: Context, text: AnnotatedText, input: Parsed<'suggestion.add'>): Work<string> {
  const { source, names } = text;
  const { anchor, note, replaces, salt = randomId(source.host.runtime, 8) } = input;
  if ((anchor === undefined) === (input.quote === undefined))
    throw new CoslateError('invalid_input', 'Say which passage is to change: give its "quote".');
  const anchors = anchorsOf(text);
  const proposed = cleanText(input.proposed, 'of a suggestion');
  const found = anchor
    ? findSpot(anchor, anchors)
    : { ...(yield* findingQuoteIn(text, input.quote ?? '')), lost: false };
  const stored = exactSuggestion(anchors, found, proposed, { note, time: now });
  // The passage may have changed on the way. The suggestion is then for what its author saw, and so is stale.
  const current = anchor ? cleanText(anchor.quote, 'of a quotation') : stored.current;
  assertChanges(current, proposed);
  if (anchors.rich && !found.lost) yield* assertTakes(source.doc, names.text, anchors.rich, [editOf(found, proposed)]);
  const id = idOf(salt, anchor ?? spotOn(found, anchors), proposed);
  if (mapOf(text).has(id)) throw new CoslateError('already_exists', `The suggestion ${quote(id)} is there already.`);
  if (replaces !== undefined) {
    // A replica may have typed on while someone settled the old one. Its words are kept, as an editor's would be.
    const old = select(openIn(text), { ids: [replaces] }, () => input.salt !== undefined);
    assertOwn(old, caller.name);
    if (old.length > 0) eraseKeys(source, names.suggestions, [replaces]);
  }
  store(text, id, { ...stored, base: current, current, ...(found.lost && { stale: true }) });
  return id;
}

/** Accepting leaves a record of the deletion, under a client id of the server's. Dismissing leaves none. */
function wasAccepted({ directory }: Context, text: AnnotatedText, id: string): boolean {
  const client = deleterOf(text, id);
  return client !== undefined && client === directory.serverClientIds.get(text.source.authorOf(client));
}

export function annotationHandlers(hooks: readonly TextHooks[]): Handlers<keyof typeof annotationOperations> {
  const annotate = <T>(context: Context, address: TextAddress, write: (text: AnnotatedText) => T) =>
    annotating(context, annotatedAt(hooks, context, address), write);

  return {
    'text.suggest'(context, input) {
      const { base, read, partition } = input;
      const suggest = (now: Context, text: string) =>
        annotate(now, input, (annotated) => {
          const format = formatFor(hooks, now, input, annotated.names.text);
          return now.run(suggestRewrite(annotated, now.caller.name, { ...input, base: text, format }));
        });
      if (base !== undefined && read === undefined) return suggest(context, base);
      if (base === undefined && read !== undefined)
        return withTextAt(context, { partition, name: annotatedAt(hooks, context, input).names.text }, read, suggest);
      throw new CoslateError(
        'invalid_input',
        'A suggestion must say what it read: give either "read", the revision of that reading, or "base", its text.',
      );
    },

    'suggestion.add': (context, input) =>
      annotate(context, { ...input, anchor: undefined }, async (text) => ({
        id: await context.run(addSuggestion(context, text, input)),
      })),

    async 'suggestion.accept'(context, input) {
      context.writable(input.partition);
      const text = annotatedAt(hooks, context, input);
      const chosen = select(openIn(text), input, (id) => wasAccepted(context, text, id));
      await context.run(
        accept(text, chosen, input, ({ author, patch, ids }) =>
          writeAttributed(context, input.partition, function* (writer) {
            writer.as(author);
            const [{ doc }, name] = [writer.source, text.names.text];
            const rich = yield* readingRich(doc, name);
            yield* rich
              ? writeSteps(writer, yield* planningEdits(doc, name, rich, patch.edits))
              : writePatch(writer, name, patch);
            const open = mapOf({ ...text, source: writer.source });
            for (const id of ids) {
              open.delete(id);
              yield;
            }
          }),
        ),
      );
      return { accepted: chosen.map(({ id }) => id) };
    },

    'suggestion.dismiss'(context, input) {
      const text = annotatedAt(hooks, context, input);
      const chosen = select(openIn(text), input);
      if (!canWrite(context.caller, input.partition)) assertOwn(chosen, context.caller.name);
      const dismissed = chosen.map(({ id }) => id);
      eraseKeys(text.source, text.names.suggestions, dismissed);
      return { dismissed };
    },

    'comment.add': (context, { text, quote, anchor, thread, ...address }) =>
      annotate(context, address, async (annotated) => {
        const passage = anchor ?? (quote === undefined ? quote : await context.run(findingQuoteIn(annotated, quote)));
        return { thread: new Feedback(annotated).start(text, passage, thread) };
      }),

    'comment.reply': (context, { thread, text, id, ...address }) =>
      annotate(context, address, (annotated) => void new Feedback(annotated).addReply(thread, text, id)),

    'comment.resolve': (context, { thread, resolved, ...address }) =>
      annotate(context, address, (annotated) => void new Feedback(annotated)[resolved ? 'resolve' : 'reopen'](thread)),

    'comment.delete'(context, input) {
      const only = canWrite(context.caller, input.partition) ? undefined : context.caller.name;
      return { deleted: new Feedback(annotatedAt(hooks, context, input)).erase(input, only) };
    },
  };
}
