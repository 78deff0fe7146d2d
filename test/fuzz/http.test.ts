import fc from 'fast-check';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { OPERATIONS } from '../support/operations.js';
import { callAs, revisionOf } from '../support/wire.js';
import { startWorld, WORKSPACE } from '../support/world.js';
import { AWKWARD_TEXTS, awkwardJson, mangling, reshaping, seeded } from './mutations.js';

const KNOWN_TEXTS = [
  'notes',
  'intro',
  'bob',
  'editors',
  'shared',
  'team/editors',
  'private/owner',
  'Tides',
  'start',
  'shared:notes',
];
/** These take the caller's own access away, or wait. */
const LEFT_OUT = ['member.setRole', 'workspace.wait', 'task.wait'];

/** Input that mostly fits a JSON Schema and names things that exist, so that it reaches the handler. */
function inputsOf(schema: z.core.JSONSchema.JSONSchema, depth = 0): fc.Arbitrary<unknown> {
  const deeper = (part: unknown) => inputsOf(typeof part === 'object' ? { ...part } : {}, depth + 1);
  const choices = schema.anyOf ?? schema.oneOf;
  if (depth > 6) return awkwardJson;
  if (choices) return fc.oneof(...choices.map(deeper));
  if (schema.enum || 'const' in schema) return fc.constantFrom(...(schema.enum ?? [schema.const]));
  if (schema.type === 'boolean') return fc.boolean();
  if (schema.type === 'array') return fc.array(deeper(schema.items), { minLength: schema.minItems ?? 0, maxLength: 3 });
  if (schema.type === 'integer' || schema.type === 'number')
    return fc.constantFrom(0, 1, 2, 3, 1000, schema.minimum ?? -0.5, schema.maximum ?? 1e308);
  if (schema.type === 'string') {
    const pattern = new RegExp(schema.pattern ?? '');
    const fitting = [...KNOWN_TEXTS, ...KNOWN_TEXTS, ...AWKWARD_TEXTS].filter((text) => pattern.test(text));
    return fc.constantFrom(...(fitting.length > 0 ? fitting : KNOWN_TEXTS));
  }
  if (!schema.properties) return awkwardJson;
  const fields = Object.entries(schema.properties).map(([name, part]) => [name, deeper(part)]);
  return fc.record(Object.fromEntries(fields), { requiredKeys: schema.required ?? [] });
}

async function begin() {
  const world = await startWorld();
  await world.create(['owner', 'bob']);
  await world.workspace.importMarkdown('# Tides\n\n## Intro\n\nTides rise. Boats wait.\n');
  await world.workspace.call('team.add', { team: 'editors', members: ['owner', 'bob'] });
  const owner = await world.join('owner');
  owner.shared.text('notes').append('Tides 😀 rise.');
  await owner.checkpoint('start');
  return { world, owner };
}

test('any input to any operation is decided or refused, and a refusal changes nothing', async () => {
  const { world, owner } = await begin();
  const requests = Object.entries(OPERATIONS)
    .filter(([name]) => !LEFT_OUT.includes(name))
    .map(([name, { input }]) => {
      const schema = z.toJSONSchema(input, { io: 'input', unrepresentable: 'any' });
      return fc.tuple(fc.constant(name), inputsOf(schema), fc.option(reshaping, { freq: 2 }));
    });
  const statuses = new Set<number>();
  await fc.assert(
    fc.asyncProperty(fc.noBias(fc.oneof(...requests)), async ([name, input, reshape]) => {
      // A claim that ran out during the test would make a commit of its own.
      if (input?.ttlMs >= 100) input.ttlMs = 300_000;
      const before = await revisionOf(world);
      const { status, body } = await callAs(world, 'owner', name, Buffer.from((reshape ?? JSON.stringify)(input)));
      statuses.add(status);
      expect(status, world.logs.findLast((line) => line.includes('"err"')) ?? body.detail).toBeLessThan(500);
      if (status !== 200) expect(await revisionOf(world)).toBe(before);
    }),
    seeded(600),
  );
  expect([...statuses]).toEqual(expect.arrayContaining([200, 400, 404]));
  await owner.refresh();
  await world.restart();
  expect(await world.workspace.read()).toEqual(owner.shared.toJSON());
});

test('damaged bodies, paths and headers get a problem document, never a fault of the server', async () => {
  const { world } = await begin();
  const mangled = (text: string) =>
    fc.option(mangling, { freq: 2 }).map((mangle) => Buffer.from(mangle?.(Buffer.from(text)) ?? Buffer.from(text)));
  const header = (text: string) =>
    mangled(text).map((bytes) => bytes.toString('latin1').replace(/[^ -~\xa0-\xff]/g, ''));
  const escaped = (text: string) => mangled(text).map((bytes) => bytes.toString('hex').replace(/../g, '%$&'));
  const path = fc.oneof(
    fc.constantFrom(`/v1/workspaces/${WORKSPACE}/text.replace`, '/mcp'),
    fc
      .tuple(escaped(WORKSPACE), escaped('text.replace'))
      .map(([name, operation]) => `/v1/workspaces/${name}/${operation}`),
  );
  const headers = fc.record(
    {
      'idempotency-key': header('one'),
      'coslate-claim': header('12'),
      'coslate-if-unchanged': header('3; shared:notes'),
      'content-type': header('application/json; charset=utf-8'),
      origin: header(world.url),
    },
    { requiredKeys: [] },
  );
  const body = fc.oneof(
    mangled(JSON.stringify({ partition: 'shared', name: 'notes', find: 'absent', replacement: 'x' })),
    reshaping.map((reshape) => reshape({ jsonrpc: '2.0', id: 1, method: 'tools/list', params: { cursor: 'x' } })),
    fc.constant(`{"name":${'['.repeat(100_000)}${']'.repeat(100_000)}}`),
  );
  const before = await revisionOf(world);
  await fc.assert(
    fc.asyncProperty(path, headers, body, async (to, odd, sent) => {
      const usual = {
        authorization: `Bearer ${world.tokens.owner}`,
        'content-type': 'application/json',
        accept: 'application/json, text/event-stream',
      };
      const response = await fetch(world.url + to, { method: 'POST', headers: { ...usual, ...odd }, body: sent });
      expect(response.status, await response.text()).toBeLessThan(500);
      if (to !== '/mcp') expect(response.headers.get('content-type')).toBe('application/problem+json');
    }),
    seeded(300),
  );
  expect(await revisionOf(world)).toBe(before);
});
