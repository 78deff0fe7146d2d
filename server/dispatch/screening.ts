import { z } from 'zod';
import { CoslateError } from '../../shared/base/errors.js';
import { tooLargeValue } from '../../shared/base/json.js';
import { inexactNumber, type JsonOutline, type JsonSpan, nameAt } from '../../shared/base/json-text.js';
import { INPUT_LIMITS, type Limits } from '../../shared/base/limits.js';
import { partitionSchema } from '../../shared/base/names.js';
import type { Operation } from '../../shared/protocol/operation.js';
import type { OperationTable } from '../../shared/protocol/operations/table.js';
import {
  assertAnnotatable,
  assertMayRun,
  assertReadable,
  assertWritable,
  authenticate,
  type Caller,
  type Credential,
} from '../engine/admission/access.js';
import { ENVELOPE_DEPTH, tooDeep } from '../engine/admission/nesting.js';
import type { Directory } from '../engine/contents/directory.js';
import type { Workspace } from '../engine/workspace.js';
import { keyOwner } from './idempotency.js';

// Parsing a large request takes seconds, so what must be refused anyway is refused from its outline. These checks only
// ever come early: `Dispatcher.execute` and the handlers make them again on what passes.

/** A request of this size is parsed in about a millisecond, and goes straight to `execute`. */
export const SMALL_REQUEST = 64 * 1024;

/** The keys that lead from any envelope to an operation's input, and on to the inputs of a batch's steps. */
export const ENVELOPE_KEYS = ['request', 'input', 'steps', 'params', 'arguments'];

/** The fields of an input that hold one value. */
const VALUE_FIELDS = ['value', 'content', 'payload'];

/** A request that is not yet parsed. */
interface Unparsed {
  readonly json: string;
  readonly name: string | undefined;
  readonly input: JsonSpan | undefined;
  readonly id?: string | undefined;
}

const fieldsOf = ({ input }: Operation): Partial<Record<string, z.ZodType>> =>
  input instanceof z.ZodObject ? input.shape : {};

type Known = Unparsed & { readonly name: string; readonly operation: Operation };

/** The request, and then its steps if it is a batch, as far as they name operations. */
function withSteps(operations: OperationTable, request: Unparsed): Known[] {
  const { json, name, input } = request;
  const spans = name === 'workspace.batch' ? input?.children?.get('steps')?.children : undefined;
  const steps = [...(spans?.values() ?? [])].map(({ children }) => ({
    name: nameAt(json, children?.get('operation')),
    input: children?.get('input'),
  }));
  return [request, ...steps].flatMap(({ name = '', input }) => {
    const operation = operations.get(name);
    return operation ? { json, name, input, operation } : [];
  });
}

export function assertMayUse(
  directory: Directory,
  caller: Caller,
  partition: unknown,
  { effect, annotates }: Pick<Operation, 'effect' | 'annotates'>,
): void {
  const { data: name } = partitionSchema.safeParse(partition);
  if (name === undefined) return;
  assertReadable(directory, caller, name);
  if (effect === 'write') (annotates ? assertAnnotatable : assertWritable)(caller, name);
}

/** Throws if the caller's role, or its right to the partition that is named, does not allow the request. */
function assertEntitled(directory: Directory, caller: Caller, parts: readonly Known[]): void {
  for (const { json, name, input, operation } of parts) {
    assertMayRun(caller, name, operation);
    const named = input?.children?.get('partition');
    const partition = named ? (nameAt(json, named) ?? null) : undefined;
    const meant = input?.children && fieldsOf(operation).partition?.safeParse(partition).data;
    assertMayUse(directory, caller, meant, operation);
  }
}

/** Throws if JSON text is too deep or has too many values to be parsed. */
export function assertParsable({ depth, values }: JsonOutline, limits: Limits): void {
  if (depth > limits.valueDepth + ENVELOPE_DEPTH) throw tooDeep('The request', limits);
  if (values <= limits.requestValues) return;
  throw new CoslateError(
    'too_large',
    `A request may hold ${limits.requestValues} JSON values (requestValues). Send it in parts, or keep it in a text.`,
  );
}

export function assertExact({ inexact }: JsonOutline): void {
  if (inexact !== undefined) throw inexactNumber(inexact);
}

export function assertValuesFit(json: string, input: JsonSpan | undefined, limits: Limits): void {
  for (const field of VALUE_FIELDS) {
    const span = input?.children?.get(field);
    // A string is quick to parse, and may be meant for a text.
    if (span && json[span.start] !== '"' && span.leastBytes > limits.valueBytes) throw tooLargeValue(field, limits);
  }
}

/** Throws if a field is plainly larger than one value may be, or longer than its list may be. */
function assertFieldsFit(parts: readonly Known[], limits: Limits): void {
  for (const { json, name, input, operation } of parts) {
    const fields = fieldsOf(operation);
    assertValuesFit(json, input, limits);
    for (const [field, { start, width }] of input?.children ?? []) {
      if (!Object.hasOwn(fields, field) || json[start] !== '[' || width <= INPUT_LIMITS.batchSteps) continue;
      // The field's own schema says whether a list may be this long. No limit is above `listLength`.
      const standIn = Array(Math.min(width, INPUT_LIMITS.listLength + 1));
      const issues = fields[field]?.safeParse(standIn).error?.issues;
      const issue = issues?.findLast(({ code, path }) => code === 'too_big' && path.length === 0);
      if (!issue) continue;
      throw new CoslateError('invalid_input', `Cannot run ${name}: ${field} is not valid: ${issue.message}.`, {
        details: { path: field },
      });
    }
  }
}

/** Throws what a member's request would be refused with anyway. Call it in the workspace's loop. */
export async function screen(
  operations: OperationTable,
  workspace: Workspace,
  credential: Credential,
  request: Unparsed,
  shape: JsonOutline,
): Promise<void> {
  const { contents, environment } = workspace;
  const caller = authenticate(contents.directory, credential, environment.runtime.now());
  const parts = withSteps(operations, request);
  try {
    assertEntitled(contents.directory, caller, parts);
  } catch (error) {
    // The retry of a request that took effect gets its answer, even if its sender has lost the right since.
    if (request.id === undefined || !(await workspace.storedAnswer(keyOwner(caller), request.id))) throw error;
  }
  assertParsable(shape, environment.limits);
  assertFieldsFit(parts, environment.limits);
  assertExact(shape);
}
