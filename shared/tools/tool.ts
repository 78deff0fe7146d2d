import { z } from 'zod';
import { CoslateError, messageOf } from '../protocol/errors.js';
import { privatePartition, SHARED } from '../protocol/names.js';
import type { Call } from '../protocol/operations/table.js';
import type { Json } from '../state/json.js';

/** What a tool works with. It acts only through operations, so it adds no permission of its own. */
export interface ToolContext {
  readonly call: Call;
  /** The most that a reply may take, as JSON in UTF-8. */
  readonly replyBytes: number;
  /** Lets the calls behind this one start. */
  letOthersPass(): void;
}

/** A JSON object. Properties that are undefined are left out. */
export type Reply = Readonly<Record<string, unknown>>;

export interface Tool<Shape extends z.ZodRawShape = z.ZodRawShape> {
  readonly description: string;
  /** `additive` never removes or replaces anything. */
  readonly effect: 'read' | 'additive' | 'destructive';
  /** Flat, and of strings, numbers, booleans and lists of strings: what every provider of models accepts. */
  readonly fields: Shape;
  run(input: z.output<z.ZodObject<Shape>>, context: ToolContext): Promise<Reply>;
}

export const tool = <Shape extends z.ZodRawShape>(definition: Tool<Shape>): Tool<Shape> => definition;

export const optionalText = (description: string): z.ZodOptional<z.ZodString> =>
  z.string().optional().describe(description);

export const partitionField = optionalText('"shared" (the default), "private" (only you) or "team/<name>".');
export const claimField = z.int().optional().describe('Your claim number. The call is refused if you have lost it.');

/** No provider takes a field of any type, so JSON comes as text. A model that sends it as it is gets its way too. */
export const contentFields = {
  // The schema that is shown says "string", and `contentOf` takes whatever came.
  value: z.unknown().optional().meta({ type: 'string', description: 'Plain text. Give this or "json".' }),
  json: optionalText('Any other value, written as JSON: 3, true, ["a"] or {"k":1}.'),
};

export const badCall = (message: string): CoslateError => new CoslateError('invalid_input', message);

export function contentOf({ value, json }: { value?: unknown; json?: string | undefined }): Json | undefined {
  // Arguments arrive as JSON, and the operation checks them again.
  if (json === undefined) return value as Json | undefined;
  if (value !== undefined && value !== '') throw badCall('Give either "value" or "json", not both.');
  try {
    return JSON.parse(json);
  } catch (error) {
    throw badCall(`"json" is not JSON: ${messageOf(error)}. For plain text, use "value".`);
  }
}

export function needed<T>(value: T | undefined, field: string, purpose: string): T {
  if (value !== undefined) return value;
  throw badCall(`To ${purpose}, give "${field}".`);
}

/** Refuses fields that would otherwise be ignored without the model knowing. */
export function unused(fields: Reply, purpose: string): void {
  const given = Object.keys(fields).find((field) => fields[field] !== undefined && fields[field] !== '');
  if (given) throw badCall(`To ${purpose}, leave out "${given}".`);
}

export async function partitionOf({ call }: ToolContext, given: string = SHARED): Promise<string> {
  return given === 'private' ? privatePartition((await call('member.self', {})).name) : given;
}

export const fenced = (fence: number | undefined): { claim?: { fence: number } } => (fence ? { claim: { fence } } : {});
