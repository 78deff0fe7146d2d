import { z } from 'zod';
import { CoslateError, quote } from '../../base/errors.js';
import { canonicalJson } from '../../base/json.js';
import { atMost, INPUT_LIMITS } from '../../base/limits.js';
import { keySchema, kindSchema, nameSchema } from '../../base/names.js';
import { jsonSchema, listUpTo } from '../../protocol/operation.js';

const ANY_STATE = '*';

const WORD_RULE = `use 1 to ${INPUT_LIMITS.machineWordLength} characters (machineWordLength) on one line, other than "*"`;
/** The name of a state or an event. */
export const wordSchema = z
  .string()
  // This goes into /openapi.json, and Python's `re` has no \p{Cc}.
  .regex(
    new RegExp(`^[^\\u0000-\\u001f\\u007f-\\u009f\\u2028\\u2029]{1,${INPUT_LIMITS.machineWordLength}}$`, 'u'),
    WORD_RULE,
  )
  .refine((word) => word !== ANY_STATE, WORD_RULE);

const senderRole = z.enum(['owner', 'editor']);
const sendersSchema = z.union(
  [
    kindSchema,
    senderRole,
    z.strictObject({
      kind: kindSchema.optional(),
      role: senderRole.optional(),
      members: z.array(nameSchema).min(1).readonly().optional(),
    }),
  ],
  'use "human", "agent", "owner", "editor", or { kind, role, members } with a list of member names',
);

const test = { equals: jsonSchema.optional(), set: z.boolean().optional() };
const conditionSchema = z.union([
  z.strictObject({ value: keySchema, ...test }),
  z.strictObject({ map: keySchema, key: keySchema, ...test }),
]);

const ruleSchema = z.strictObject({
  event: wordSchema,
  from: z.union(
    [z.literal(ANY_STATE), wordSchema, z.array(wordSchema).min(1).readonly()],
    'use a state, a list of states or "*"',
  ),
  to: wordSchema,
  by: sendersSchema.optional(),
  guard: z
    .union(
      [conditionSchema, z.array(conditionSchema).readonly()],
      'a guard is data: use { value } or { map, key }, with "equals" or "set" if needed, or a list of those',
    )
    .optional(),
});

export const definitionSchema = z.strictObject({
  version: z.int().positive().optional(),
  initial: wordSchema,
  states: listUpTo(wordSchema, 'machineStates').optional(),
  transitions: z
    .array(ruleSchema)
    .min(1)
    .max(...atMost('machineRules'))
    .readonly(),
});

/** Who may send an event. In the long form, every part that is given must hold. An owner counts as an editor. */
export type Senders = z.infer<typeof sendersSchema>;

/** A test of a value, or of a map's entry, in `shared`. With neither `equals` nor `set`, it must be set. */
export type Condition = z.infer<typeof conditionSchema>;

export type Rule<S extends string = string, E extends string = string> = {
  /** The event that makes this move. */
  readonly event: E;
  /** The state or states in which it applies, or `*` for all. */
  readonly from: S | readonly S[] | typeof ANY_STATE;
  /** The state that it leads to. */
  readonly to: S;
  /** Who may send the event. By default, any owner or editor. */
  readonly by?: Senders | undefined;
  /** Conditions on `shared` that must all hold. */
  readonly guard?: Condition | readonly Condition[] | undefined;
};

/**
 * A state machine as plain data, which the server stores and enforces.
 * @example
 * { initial: 'open', transitions: [{ event: 'close', from: 'open', to: 'closed', by: 'human' }] }
 */
export type MachineDefinition<S extends string = string, E extends string = string> = {
  /** By default 1. A higher one replaces the stored definition. */
  readonly version?: number | undefined;
  /** The state in which it starts. */
  readonly initial: S;
  /** If it is given, a state that is not in it is an error. */
  readonly states?: readonly S[] | undefined;
  /** Of the rules that fit an event, the first applies. */
  readonly transitions: readonly Rule<S, E>[];
};

export type StateOf<D extends MachineDefinition> = D['initial'] | D['transitions'][number]['to'];
export type EventOf<D extends MachineDefinition> = D['transitions'][number]['event'];

export const leaves = ({ from }: Rule, state: string): boolean =>
  typeof from === 'string' ? from === ANY_STATE || from === state : from.includes(state);

export const conditionsOf = ({ guard = [] }: Rule): readonly Condition[] => [guard].flat();

/** The initial state, then the others as they are first named. */
export function statesOf({ initial, states = [], transitions }: MachineDefinition): string[] {
  const named = [initial, ...states, ...transitions.flatMap(({ from, to }) => [from, to].flat())];
  return [...new Set(named)].filter((state) => state !== ANY_STATE);
}

export const sameDefinition = (a: MachineDefinition, b: MachineDefinition): boolean =>
  canonicalJson({ ...a, version: a.version ?? 1 }) === canonicalJson({ ...b, version: b.version ?? 1 });

function faultIn(definition: MachineDefinition): string | undefined {
  const { initial, states: listed, transitions } = definition;
  const states = statesOf(definition);
  if (states.length > INPUT_LIMITS.machineStates)
    return `it has more than ${INPUT_LIMITS.machineStates} states (machineStates). Keep such detail in a value`;
  const unknown = listed && states.find((state) => !listed.includes(state));
  if (unknown) return `${quote(unknown)} is not among its states. Correct it, or add it to "states"`;
  if (!transitions.some((rule) => leaves(rule, initial)))
    return `no transition leaves its initial state ${quote(initial)}. Correct "initial", or add one`;

  // Iterating a Set also visits what is added meanwhile.
  const reached = new Set([initial]);
  for (const state of reached) for (const rule of transitions) if (leaves(rule, state)) reached.add(rule.to);
  const stranded = states.find((state) => !reached.has(state));
  if (stranded)
    return `${quote(stranded)} cannot be reached from ${quote(initial)}. Correct it, or add a transition to it`;

  const taken = new Map<string, Set<string>>();
  for (const [index, rule] of transitions.entries()) {
    const sources = states.filter((state) => leaves(rule, state));
    const earlier = taken.get(rule.event) ?? new Set<string>();
    if (sources.every((state) => earlier.has(state)))
      return `transitions[${index}] never applies, since an earlier ${quote(rule.event)} always does. Put it first, or remove it`;
    if (conditionsOf(rule).some(({ equals, set }) => equals !== undefined && set === false))
      return `the guard of transitions[${index}] wants a value to be unset and to equal something. Keep one of the two`;
    if (rule.by === undefined && conditionsOf(rule).length === 0)
      taken.set(rule.event, new Set([...earlier, ...sources]));
  }
  return undefined;
}

/** Refuses a definition that has the right shape but cannot be what was meant. */
export function assertSound(name: string, definition: MachineDefinition): void {
  const fault = faultIn(definition);
  if (fault) throw new CoslateError('invalid_input', `Cannot declare the machine ${quote(name)}: ${fault}.`);
}
