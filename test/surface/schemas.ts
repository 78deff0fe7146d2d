import type { z } from 'zod';
import { object, union } from './layout.js';

export type Schema = z.core.JSONSchema.BaseSchema;

/** A JSON Schema's fields, types and defaults, without its descriptions and bounds. */
export function shape(schema: Schema | boolean | undefined): string {
  if (typeof schema !== 'object') return 'any';
  const options = schema.oneOf ?? schema.anyOf;
  if (options) return union(options.map(shape));
  if (schema.allOf) return schema.allOf.map(shape).join(' & ');
  if (schema.const !== undefined) return JSON.stringify(schema.const);
  if (schema.enum) return union(schema.enum.map((one) => JSON.stringify(one)));
  if (schema.prefixItems) return `[${schema.prefixItems.map(shape).join(', ')}]`;
  if (schema.type === 'array') return `Array<${shape(schema.items as Schema | undefined)}>`;
  if (schema.type !== 'object') return union([schema.type ?? 'any'].flat());

  const properties = (schema.properties ?? {}) as Record<string, Schema>;
  // A step of a batch is an operation, which has an entry of its own.
  if (properties.operation?.const) return `${properties.operation.const} { ${Object.keys(properties).join('; ')} }`;
  const fields = Object.entries(properties)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, field]) => {
      const fallback = field.default === undefined ? '' : ` = ${JSON.stringify(field.default)}`;
      return `${name}${schema.required?.includes(name) ? '' : '?'}: ${shape(field)}${fallback}`;
    });
  return object(schema.additionalProperties ? [...fields, `[string]: ${shape(schema.additionalProperties)}`] : fields);
}
