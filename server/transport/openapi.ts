import { z } from 'zod';
import { ERRORS } from '../../shared/base/errors.js';
import { nameSchema } from '../../shared/base/names.js';
import type { Operation } from '../../shared/protocol/operation.js';
import { type OperationTable, REGISTRY_OPERATIONS } from '../../shared/protocol/operations/table.js';
import { FILE_ROUTE } from './openapi-files.js';

type Schema = z.core.JSONSchema.BaseSchema;

const ref = (kind: string, name: string): { $ref: string } => ({ $ref: `#/components/${kind}/${name}` });
const json = (schema: object, type = 'application/json'): object => ({ [type]: { schema } });

/** `value.get` gives `ValueGet`. */
const typeName = (operation: string): string => operation.replace(/(?:^|\.)(\w)/g, (_, first) => first.toUpperCase());

function schemaOf(schema: z.ZodType, io: 'input' | 'output'): Schema {
  const { $schema: _dialect, ...converted } = z.toJSONSchema(schema, {
    io,
    override({ jsonSchema }) {
      // zod's readonly is about freezing. OpenAPI's would tell a generator never to send the field.
      delete jsonSchema.readOnly;
      // A later release may add fields to an answer.
      if (io === 'output' && jsonSchema.additionalProperties === false) delete jsonSchema.additionalProperties;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    },
  });
  return converted;
}

function withRevision(schema: Schema): Schema {
  if (schema.oneOf) return { ...schema, oneOf: schema.oneOf.map(withRevision) };
  const revision: Schema = { type: 'integer', description: 'The revision at which this answer holds.' };
  return {
    ...schema,
    properties: { ...schema.properties, revision },
    required: [...(schema.required ?? []), 'revision'],
  };
}

function pathItem(name: string, operation: Operation, inWorkspace: boolean): object {
  const parameters = [
    ...(inWorkspace ? ['Workspace', 'Claim', 'IfUnchanged'] : []),
    ...(operation.effect === 'write' ? ['IdempotencyKey'] : []),
  ];
  return {
    post: {
      operationId: name,
      summary: operation.summary,
      tags: [name.split('.')[0]],
      'x-access': operation.access,
      'x-effect': operation.effect,
      ...(operation.batchable && { 'x-batchable': true }),
      parameters: parameters.map((parameter) => ref('parameters', parameter)),
      requestBody: {
        required: !operation.input.safeParse({}).success,
        content: json(ref('schemas', `${typeName(name)}Input`)),
      },
      responses: {
        200: { description: 'It is done and stored.', content: json(ref('schemas', `${typeName(name)}Output`)) },
        default: ref('responses', 'Problem'),
      },
    },
  };
}

const header = (name: string, description: string, schema: Schema): object => ({
  name,
  in: 'header',
  description,
  schema,
});

const PROBLEM: Schema = {
  type: 'object',
  description: 'An error, in the form of RFC 9457.',
  properties: {
    title: { type: 'string' },
    status: { type: 'integer' },
    detail: { type: 'string', description: 'The cause and the remedy.' },
    code: { type: 'string', enum: Object.keys(ERRORS) },
    retryable: { type: 'boolean', description: 'Whether the same request may succeed later.' },
    details: { description: 'Facts for a program to act on.' },
  },
  required: ['title', 'status', 'detail', 'code', 'retryable'],
};

/** The OpenAPI 3.1 document of the table of operations. */
export function openApiDocument(operations: OperationTable, version: string): object {
  const paths: Record<string, object> = {};
  const schemas: Record<string, Schema> = { Problem: PROBLEM };
  const tables: [string, OperationTable][] = [
    ['/v1/workspaces/{workspace}', operations],
    ['/v1', new Map(Object.entries(REGISTRY_OPERATIONS))],
  ];
  for (const [prefix, table] of tables) {
    for (const [name, operation] of table) {
      const output = schemaOf(operation.output, 'output');
      paths[`${prefix}/${name}`] = pathItem(name, operation, table === operations);
      schemas[`${typeName(name)}Input`] = schemaOf(operation.input, 'input');
      schemas[`${typeName(name)}Output`] = table === operations ? withRevision(output) : output;
    }
  }
  paths['/v1/workspaces/{workspace}/file'] = FILE_ROUTE;
  return {
    openapi: '3.1.0',
    info: {
      title: 'Coslate',
      version,
      description:
        'Shared memory for teams of LLM agents and people. Every operation is a POST of a JSON object, but for the bytes of files.',
      license: { name: 'MIT', identifier: 'MIT' },
    },
    servers: [{ url: '/' }],
    security: [{ bearer: [] }],
    paths,
    components: {
      schemas,
      securitySchemes: {
        bearer: { type: 'http', scheme: 'bearer', description: "A member's token or JWT, or the admin key." },
      },
      responses: {
        Problem: { description: 'It failed.', content: json(ref('schemas', 'Problem'), 'application/problem+json') },
      },
      parameters: {
        Workspace: { name: 'workspace', in: 'path', required: true, schema: schemaOf(nameSchema, 'input') },
        IdempotencyKey: header('Idempotency-Key', 'Requests with the same key take effect once, for a week.', {
          type: 'string',
          minLength: 1,
          maxLength: 255,
        }),
        Claim: header('Coslate-Claim', 'The fencing number of a claim that you must still hold.', {
          type: 'integer',
          minimum: 1,
        }),
        IfUnchanged: header(
          'Coslate-If-Unchanged',
          'A revision, alone or with percent-encoded paths ("12;shared:notes"). The request is refused if another member has changed them since.',
          { type: 'string' },
        ),
      },
    },
  };
}
