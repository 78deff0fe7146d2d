import { z } from 'zod';
import { quote as quoted } from '../base/errors.js';
import { formatOf } from '../merge/format.js';
import type { Output } from '../protocol/operations/table.js';
import { cleanText } from '../yjs/characters.js';
import {
  type Address,
  addressFields,
  addressOf,
  documentAt,
  identified,
  inputOf,
  isMissing,
  labelOf,
  readCall,
} from './address.js';
import { beginningOf } from './budget.js';
import { leavesOutPages } from './left-out.js';
import { namesakesOf, warningOf } from './names.js';
import { type Seen, seenIn, textRoom } from './readings.js';
import { badCall, claimField, fenced, optionalText, type Reply, type ToolContext, tool, unused } from './tool.js';
import { newBeginning, objectionTo } from './unseen.js';
import { versionOf } from './version.js';

const textFields = {
  ...addressFields,
  suggest: z.boolean().optional().describe('Only propose it, for review.'),
  note: optionalText('Why you suggest it.'),
  claim: claimField,
};

type Given = z.output<z.ZodObject<typeof textFields>>;

function textAt(context: ToolContext, given: Given): Promise<Address> {
  if (!given.suggest) unused({ note: given.note }, 'write without "suggest"');
  return addressOf(context, given);
}

/** The server takes any name. This gives the warning for a write that begins a text beside something of that name. */
async function warningFor(context: ToolContext, { partition, name }: Address): Promise<Reply> {
  if (name === undefined) return {};
  const { call } = context;
  const atPath = (await call('text.get', { partition, path: name, limit: 1 }).catch(() => undefined))?.document;
  if (atPath === name) return {};
  const own = await call('document.get', { partition, document: name }).catch(() => undefined);
  if (atPath !== undefined && !own)
    return { warning: `This began a new text. To change the document ${quoted(name)}, give it as "path".` };
  return warningOf(await namesakesOf(context, partition, name), { kind: 'text', name });
}

function suggested(
  address: Address,
  { revision, ids, conflicts }: Pick<Output<'text.suggest'>, 'revision' | 'ids'> & Reply,
): Reply {
  if (ids.length === 0) return { revision, changed: 'nothing: there is no change to suggest', conflicts };
  const note = 'The text stays as it is until an editor accepts them.';
  return { revision, changed: `the suggestions on ${labelOf(address)}`, suggestions: ids, conflicts, note };
}

async function suggest(
  { call }: ToolContext,
  address: Address,
  base: string,
  proposed: string,
  given: Given,
): Promise<Reply> {
  const format = formatOf(address.path ?? address.name ?? '');
  const input = { ...inputOf(address), base, proposed, format, note: given.note };
  return suggested(address, await call('text.suggest', input, fenced(given.claim)));
}

/** A revision does not say how much was read, so a text that can take several pages needs the caller's word for it. */
async function seenAt(context: ToolContext, address: Address, at: number, readAllPages = false): Promise<Seen> {
  const { text } = await context.call('text.get', { ...inputOf(address), at });
  if (readAllPages || beginningOf(text, textRoom(context, address.section !== undefined)) === text)
    return { shown: text, rest: '' };
  throw badCall(
    'This text can take several pages, and a rewrite replaces them all. To change a part, use "edit". If you have read it to its end and "text" is the whole new version, repeat the call with "readAllPages": true.',
  );
}

/** Only an empty text may be written unread. One that is the new text already passes too, so that a retry does. */
async function unread({ call }: ToolContext, address: Address, proposed: string): Promise<Seen> {
  const { text, length } = await call('text.get', { ...inputOf(address), limit: proposed.length + 1 });
  if (length === 0 || text === proposed) return { shown: '', rest: '' };
  throw badCall(
    `That text is not empty, so read it before you rewrite it. Call ${readCall(address)}, and pass the "version" of that reply.`,
  );
}

/**
 * After a merge the text holds changes that the model has not seen, and its next rewrite would seem to undo them. Its
 * own text can stand for a reading only where they all come after it, as the part that was not shown.
 */
async function beginsWith({ call }: ToolContext, address: Address, at: number, own: string): Promise<boolean> {
  // The rewrite has been decided, so a failure here must not read as a reason to send it again.
  const page = await call('text.get', { ...inputOf(address), at, limit: own.length + 1 }).catch(() => undefined);
  if (own === '' || !page?.text.startsWith(own)) return false;
  const cutsWord = /^\S\S/.test(page.text.slice(own.length - 1));
  return !cutsWord;
}

const NOTES = {
  code: 'Nothing landed, because code merges whole or not at all. Read the text again, and redo your change.',
  prose:
    'These passages kept their "current" words. The rest landed. Use "edit" if they still need a change, or read the text before you rewrite it again.',
  merged:
    'The text had changed since you read it, and those changes were kept. Read it to see them before you rewrite it again.',
  partial: 'You had seen only the beginning. The rest stays as it was, after your text.',
};

/** A document that the rewrite may have made is known only now. Without its id, the model must read it. */
async function versionAfter(context: ToolContext, epoch: string, revision: number, address: Address, text: string) {
  const known = address.document === undefined ? await identified(context, address).catch(() => undefined) : address;
  return known && versionOf(epoch, revision, [{ address: known, text }]);
}

export const textTools = {
  append: tool({
    description: 'Append to a document, draft or text. Begin with any space or line break you need.',
    effect: 'additive',
    fields: { text: z.string(), ...textFields },
    async run({ text, ...given }, context) {
      const { call } = context;
      const address = await textAt(context, given);
      if (given.suggest) {
        const { text: base, rich } = await call('text.get', address);
        const added = rich && base ? `\n\n${text.replace(/^\n+/, '').trimEnd()}` : text;
        return suggest(context, address, base, base + added, given);
      }
      const warning = await warningFor(context, address);
      const appended = await call('text.append', { ...address, text }, fenced(given.claim));
      return { changed: labelOf(address), ...appended, ...warning };
    },
  }),

  edit: tool({
    description:
      'Replace one passage of a document, draft or text, by quoting it. To insert, quote the words nearby and repeat them with your addition. What others write elsewhere is kept.',
    effect: 'destructive',
    fields: {
      quote: z.string().describe('The exact present words. They must stand in the text only once.'),
      replacement: z.string().describe('Empty to delete them.'),
      ...textFields,
    },
    async run({ quote, replacement, ...given }, context) {
      const { call } = context;
      const [address, options] = [await textAt(context, given), fenced(given.claim)];
      try {
        if (!given.suggest)
          return {
            changed: labelOf(address),
            ...(await call('text.replace', { ...address, quote, replacement }, options)),
          };
        const { id, revision } = await call(
          'suggestion.add',
          { ...address, quote, proposed: replacement, note: given.note },
          options,
        );
        return suggested(address, { revision, ids: [id] });
      } catch (error) {
        // This names the path that was probably meant.
        if (address.path !== undefined && isMissing(error)) await documentAt(context, address);
        throw error;
      }
    },
  }),

  rewrite: tool({
    description:
      'Write a new document, draft or text, or replace what you have read of one. What you were not shown stays, and so does what others wrote since. Where both changed a passage, theirs stays and yours comes back in "conflicts".',
    effect: 'destructive',
    fields: {
      text: z.string().describe('The new text, in place of all that you were shown.'),
      version: optionalText('From the reply that showed you the text. Only a new or empty text needs none.'),
      ...textFields,
      revision: z.int().optional(),
      readAllPages: z.boolean().optional(),
    },
    unlisted: ['revision', 'readAllPages'],
    takesZero: ['revision'],
    async run({ text, version, revision: at, readAllPages, ...given }, context) {
      const named = await textAt(context, given);
      if (named.path !== undefined && version === undefined && at !== undefined)
        throw badCall('To rewrite a document, give "version" in place of "revision".');
      const address = version === undefined ? named : await identified(context, named);
      const changed = labelOf(address);
      const format = formatOf(address.path ?? address.name ?? '');
      const proposed = cleanText(text, changed);
      const head = await context.call('workspace.head', {});
      const seen = await (version !== undefined
        ? seenIn(context, head, address, version)
        : at !== undefined
          ? seenAt(context, address, at, readAllPages)
          : unread(context, address, proposed));

      if (!readAllPages && leavesOutPages(context, seen, proposed)) {
        throw badCall(
          'That version covers all the pages up to its own, and your text leaves out an earlier one, which would be deleted. Send all those pages as one text, from the beginning, or use "edit" to change a part. To delete them on purpose, use "edit" with an empty "replacement", or repeat this call with "readAllPages": true.',
        );
      }
      const isPartial = seen.rest !== '';
      const beginning = isPartial ? newBeginning(seen, proposed) : proposed;
      const objection = isPartial && objectionTo(seen, beginning, format);
      if (objection) {
        throw badCall(
          `That version showed only the beginning of the text, and ${objection}. Call ${readCall(address)}, follow its "cursor" to the end, and pass the last page's "version". Or use "edit".`,
        );
      }
      const [base, whole] = [seen.shown + seen.rest, beginning + seen.rest];
      if (given.suggest) return suggest(context, address, base, whole, given);
      const warning = base === '' && (await warningFor(context, address));
      const input = { ...inputOf(address), base, proposed: whole, format };
      const { conflicts, merged, removed, revision } = await context.call('text.rewrite', input, fenced(given.claim));

      const outcome = conflicts.length > 0 ? format : merged ? 'merged' : undefined;
      const note = outcome ?? (isPartial ? 'partial' : undefined);
      const isKnown = outcome
        ? await beginsWith(context, address, revision, beginning)
        : beginning !== '' || !isPartial;
      return {
        revision,
        changed: outcome === 'code' ? `nothing: ${changed} has conflicting changes` : changed,
        version: isKnown ? await versionAfter(context, head.epoch, revision, address, beginning) : undefined,
        merged,
        removed,
        conflicts,
        note: note && NOTES[note],
        ...warning,
      };
    },
  }),
};
