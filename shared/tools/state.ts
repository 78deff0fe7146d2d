import { z } from 'zod';
import { quote } from '../base/errors.js';
import type { Json } from '../base/json.js';
import type { Step } from '../protocol/operations/table.js';
import { pathOf } from '../protocol/paths.js';
import { type Named, namesakesOf, warningOf } from './names.js';
import { UNSET } from './read.js';
import {
  badCall,
  fenced,
  jsonField,
  jsonIn,
  needed,
  optionalText,
  partitionOf,
  type Reply,
  type ToolContext,
  tool,
  unused,
  writeFields,
} from './tool.js';

const contentFields = {
  value: jsonField('Plain text. Give this or "json".'),
  json: jsonField('Any other value, written as JSON: 3, true, ["a"] or {"k":1}.'),
};

interface Content {
  readonly value?: unknown;
  readonly json?: unknown;
}

/** A host that parses `json` makes 0, [] and null of it. Those are fillers only where no content is wanted from it. */
function withoutFillers({ value, json }: Content): Content {
  const isFiller = json === null || json === 0 || json === '' || (Array.isArray(json) && json.length === 0);
  return { value: value ?? undefined, json: isFiller ? undefined : json };
}

function contentOf(sent: Content): Json | undefined {
  const { value, json } = withoutFillers(sent);
  const hasValue = value !== undefined && value !== '';
  if (json !== undefined && hasValue) throw badCall('Give either "value" or "json", not both.');
  if (json !== undefined) return jsonIn(json, 'json', ' For plain text, use "value".');
  const isParsed = !hasValue && (sent.json === null ? sent.value === undefined : (sent.json ?? '') !== '');
  // Arguments arrive as JSON, and the operation checks them again.
  return (isParsed ? sent.json : value) as Json | undefined;
}

const HOW_TO_DELETE = {
  value: 'To delete it, leave out "key".',
  counter: 'To delete it, give only its name.',
  list: 'To delete all its items, give only its name.',
  map: 'Give the "key" to delete.',
  text: 'To delete it, use "document". To delete a passage, use "edit".',
};

/** Deletes what a name holds instead of the value or map that the call speaks of, where only one thing can be meant. */
async function deleteOther(
  { call }: ToolContext,
  partition: string,
  [{ kind, name }, second]: readonly [Named, ...Named[]],
  { key, ifVersion, claim }: { key?: string | undefined; ifVersion?: string | undefined; claim?: number | undefined },
): Promise<Reply> {
  if ((kind !== 'list' && kind !== 'counter') || second || key !== undefined || ifVersion !== undefined) {
    const remedy = second ? `There is also a ${second.kind} of that name.` : HOW_TO_DELETE[kind];
    throw badCall(`${quote(name)} is a ${kind}, not a ${key === undefined ? 'value' : 'map'}. ${remedy}`);
  }
  const { revision } = await call(kind === 'list' ? 'list.clear' : 'counter.reset', { partition, name }, fenced(claim));
  return { revision, changed: pathOf(partition, name), deleted: true, note: `It was a ${kind}, and is now empty.` };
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
      ...writeFields,
    },
    raw: ['value', 'json'],
    async run({ name, key, ifVersion, claim, ...given }, context) {
      const partition = await partitionOf(context, given.partition);
      const address = { partition, name, key };
      if (given.delete) unused({ ...withoutFillers(given) }, 'delete');
      const value = given.delete ? undefined : needed(contentOf(given), 'value" or "json', 'set something');
      const target: Named = { kind: key === undefined ? 'value' : 'map', name };
      const namesakes = await namesakesOf(context, partition, name);
      const [first, ...more] = namesakes.filter((one) => one.name === name);
      if (given.delete && first && ![first, ...more].some(({ kind }) => kind === target.kind))
        return deleteOther(context, partition, [first, ...more], { key, ifVersion, claim });
      const write: Step =
        ifVersion !== undefined
          ? { operation: 'value.swap', input: { ...address, value, version: ifVersion === UNSET ? '' : ifVersion } }
          : value === undefined
            ? { operation: 'value.delete', input: address }
            : { operation: 'value.set', input: { ...address, value } };
      const read: Step = { operation: 'value.get', input: address };
      const steps = [read, write, read];
      const { results, revision } = await context.call('workspace.batch', { steps }, fenced(claim));
      const [before, after] = results.flatMap((result) => (result.operation === 'value.get' ? result.output : []));
      const path = pathOf(partition, name, key);
      const deleted = before?.author !== undefined;
      return {
        revision,
        changed: given.delete && !deleted ? `nothing: ${path} was not set` : path,
        version: after?.version || UNSET,
        ...(value === undefined ? { deleted } : { value, ...warningOf(namesakes, target) }),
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
      ...writeFields,
    },
    raw: ['value', 'json'],
    takesZero: ['amount'],
    async run({ kind, name, amount, claim, ...given }, context) {
      const partition = await partitionOf(context, given.partition);
      const changed = pathOf(partition, name);
      const warning = warningOf(await namesakesOf(context, partition, name), { kind, name });
      if (kind === 'list') {
        const items = [needed(contentOf(given), 'value" or "json', 'add to a list')];
        return { changed, ...(await context.call('list.push', { partition, name, items }, fenced(claim))), ...warning };
      }
      unused({ ...withoutFillers(given) }, 'add an "amount" to a counter');
      const added = await context.call('counter.add', { partition, name, amount }, fenced(claim));
      if (amount !== 0) return { changed, ...added, ...warning };
      const note = 'Nothing was added, because "amount" is 0. To count one, give 1.';
      return { changed: `nothing: ${changed} is as it was`, ...added, note };
    },
  }),
};
