import { z } from 'zod';
import { pathOf } from '../context/paths.js';
import type { Step } from '../protocol/operations/batch.js';
import { surelyShown, UNSET } from './read.js';
import {
  badCall,
  claimField,
  contentFields,
  contentOf,
  fenced,
  needed,
  optionalText,
  partitionField,
  partitionOf,
  type ToolContext,
  tool,
  unused,
} from './tool.js';

const textFields = {
  section: optionalText('The id of a section, for its draft. Give this or "name".'),
  name: optionalText('The name of any other text.'),
  partition: partitionField,
  claim: claimField,
};

async function textAt(context: ToolContext, given: z.output<z.ZodObject<typeof textFields>>) {
  const { name, section } = given;
  const partition = await partitionOf(context, given.partition);
  const changed = section === undefined ? pathOf(partition, name ?? '') : `the draft of section ${section}`;
  return { address: { partition, name, section }, changed };
}

export const stateTools = {
  set: tool({
    description:
      'Set or delete a named value, or one key of a map. It replaces what was there, and the reply shows that. To count or collect, use "add"; for prose that others edit too, use "append".',
    effect: 'destructive',
    fields: {
      name: z.string(),
      key: optionalText('Set this key of the map of that name.'),
      ...contentFields,
      delete: z.boolean().optional(),
      ifVersion: optionalText('The "version" that you read. The call is refused if it has changed since.'),
      partition: partitionField,
      claim: claimField,
    },
    async run({ name, key, ifVersion, claim, ...given }, context) {
      const partition = await partitionOf(context, given.partition);
      const address = { partition, name, key };
      if (given.delete) unused({ value: given.value, json: given.json }, 'delete');
      const value = given.delete ? undefined : needed(contentOf(given), 'value" or "json', 'set something');
      const write: Step =
        ifVersion !== undefined
          ? { operation: 'value.swap', input: { ...address, value, version: ifVersion === UNSET ? '' : ifVersion } }
          : value === undefined
            ? { operation: 'value.delete', input: address }
            : { operation: 'value.set', input: { ...address, value } };
      const read: Step = { operation: 'value.get', input: address };
      const { results, revision } = await context.call(
        'workspace.batch',
        { steps: [read, write, read] },
        fenced(claim),
      );
      const [before, after] = results.flatMap((result) => (result.operation === 'value.get' ? result.output : []));
      return {
        revision,
        changed: pathOf(partition, name, key),
        version: after?.version || UNSET,
        ...(value === undefined ? { deleted: true } : { value }),
        previous: before?.author === undefined ? undefined : { value: before.value, author: before.author },
      };
    },
  }),

  add: tool({
    description:
      'Add an "amount" to a counter, or one item ("value" or "json") to the end of a list. Additions by several members are all kept.',
    effect: 'additive',
    fields: {
      kind: z.enum(['counter', 'list']),
      name: z.string(),
      amount: z.number().optional().describe('For a counter. By default 1.'),
      ...contentFields,
      partition: partitionField,
      claim: claimField,
    },
    async run({ kind, name, amount, claim, value, json, ...given }, context) {
      const partition = await partitionOf(context, given.partition);
      const changed = pathOf(partition, name);
      if (kind === 'counter') {
        unused({ value, json }, 'add an "amount" to a counter');
        return { changed, ...(await context.call('counter.add', { partition, name, amount }, fenced(claim))) };
      }
      const items = [needed(contentOf({ value, json }), 'value" or "json', 'add to a list')];
      return { changed, ...(await context.call('list.push', { partition, name, items }, fenced(claim))) };
    },
  }),

  append: tool({
    description: "Append to the end of a section's draft or another text. Begin with any space or line break you need.",
    effect: 'additive',
    fields: { text: z.string(), ...textFields },
    async run({ text, ...given }, context) {
      const { address, changed } = await textAt(context, given);
      return { changed, ...(await context.call('text.append', { ...address, text }, fenced(given.claim))) };
    },
  }),

  edit: tool({
    description:
      'Replace one passage of a draft or another text, by quoting it. To insert, quote the words nearby and repeat them with your addition. What others write elsewhere is kept.',
    effect: 'destructive',
    fields: {
      quote: z.string().describe('The exact present words. They must stand in the text only once.'),
      replacement: z.string().describe('Empty to delete them.'),
      ...textFields,
    },
    async run({ quote, replacement, ...given }, context) {
      const { address, changed } = await textAt(context, given);
      const input = { ...address, quote, replacement };
      return { changed, ...(await context.call('text.replace', input, fenced(given.claim))) };
    },
  }),

  rewrite: tool({
    description:
      'Give a whole new version of a draft or another text that you have read. It is merged with what others wrote since. Where both changed a sentence, theirs stays and yours comes back in "conflicts".',
    effect: 'destructive',
    fields: {
      text: z.string().describe('The whole new text.'),
      revision: z.int().describe('The "revision" of the reply in which you read the text, not of a later one.'),
      readAllPages: z.boolean().optional().describe('Confirms, for a long text, that you read it to its end.'),
      ...textFields,
    },
    async run({ text: proposed, revision: at, readAllPages, ...given }, context) {
      const { address, changed } = await textAt(context, given);
      const { text: base } = await context.call('text.get', { ...address, at });
      if (!readAllPages && surelyShown(context, base, address.section !== undefined) !== base) {
        throw badCall(
          'This text can take several pages, and a rewrite replaces them all. To change a part, use "edit". If you have read it to its end and "text" is the whole new version, repeat the call with "readAllPages": true.',
        );
      }
      const input = { ...address, base, proposed };
      const { conflicts, revision } = await context.call('text.rewrite', input, fenced(given.claim));
      const note =
        'These passages kept their "current" words. The rest landed. Use "edit" if they still need a change.';
      return { revision, changed, conflicts, note: conflicts.length > 0 ? note : undefined };
    },
  }),
};
