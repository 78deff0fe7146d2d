import { Validator } from '@seriousme/openapi-schema-validator';
import { expect, test } from 'vitest';
import { REGISTRY_OPERATIONS } from '../../../shared/protocol/operations/table.js';
import { OPERATIONS } from '../../support/operations.js';
import { startWorld } from '../../support/world.js';

test('/openapi.json is valid, needs no token, and types every operation', async () => {
  const { url } = await startWorld();
  const document = await (await fetch(`${url}/openapi.json`)).json();

  expect(await new Validator().validate(structuredClone(document))).toEqual({ valid: true });
  expect(Object.keys(document.paths)).toEqual([
    ...Object.keys(OPERATIONS).map((name) => `/v1/workspaces/{workspace}/${name}`),
    ...Object.keys(REGISTRY_OPERATIONS).map((name) => `/v1/${name}`),
    '/v1/workspaces/{workspace}/file',
  ]);
  const { schemas } = document.components;
  for (const [name, schema] of Object.entries<{ type?: string; oneOf?: unknown }>(schemas))
    expect(schema.type === 'object' || schema.oneOf, name).toBeTruthy();
  expect(JSON.stringify(document)).not.toMatch(/"readOnly"|#\/\$defs/);
  expect(schemas.ValueSetInput.required).toEqual(['name', 'value']);
  expect(schemas.CounterAddOutput.required).toEqual(['total', 'revision']);
  expect(schemas.StateReadOutput.properties.state.properties.counters.additionalProperties).toEqual({ type: 'number' });
});
