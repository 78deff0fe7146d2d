import { z } from 'zod';
import { CoslateError, type ErrorCode, messageOf } from '../base/errors.js';
import type { Json } from '../base/json.js';
import { parseExactly } from '../base/json-text.js';
import { privatePartition, SHARED } from '../base/names.js';
import type { Call } from '../protocol/operations/table.js';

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
  /** Optional fields that programs may send, and that models are not told of. */
  readonly unlisted?: readonly string[];
  /** Fields that take any JSON, and reach the tool as they were sent. */
  readonly raw?: readonly string[];
  /** Optional fields for which 0 is a value. In any other it is a filler. */
  readonly takesZero?: readonly string[];
  /** What to do after a refusal, where the usual advice does not fit. */
  readonly recovery?: Partial<Record<ErrorCode, string>>;
  run(input: z.output<z.ZodObject<Shape>>, context: ToolContext): Promise<Reply>;
}

export const tool = <Shape extends z.ZodRawShape>(definition: Tool<Shape>): Tool<Shape> => definition;

/** Hosts give up on a call after about a minute. */
export const MAX_WAIT_S = 50;

export const optionalText = (description: string): z.ZodOptional<z.ZodString> =>
  z.string().optional().describe(description);

export const partitionField = optionalText('"shared" (default), "private" or "team/<name>".');
export const claimField = z.int().optional().describe('Your claim number. Refused if you lost it.');
export const writeFields = { partition: partitionField, claim: claimField };

/** No provider takes a field of any type, so JSON comes as text. List it under `raw`, for hosts that parse it. */
export const jsonField = (description: string): z.ZodOptional<z.ZodUnknown> =>
  z.unknown().optional().meta({ type: 'string', description });

/** What a `jsonField` holds. */
export function jsonIn(sent: unknown, field: string, advice = ''): Json {
  try {
    // Arguments arrive as JSON, and the operation checks them again.
    return typeof sent === 'string' ? parseExactly(sent) : (sent as Json);
  } catch (error) {
    if (error instanceof CoslateError) throw error;
    throw badCall(`"${field}" is not JSON: ${messageOf(error)}.${advice}`);
  }
}

export const badCall = (message: string): CoslateError => new CoslateError('invalid_input', message);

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
