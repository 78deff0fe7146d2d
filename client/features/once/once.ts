import { CoslateError, quote } from '../../../shared/base/errors.js';
import { type Frozen, formatPath, freeze, type Json } from '../../../shared/base/json.js';
import { partitionName } from '../../../shared/base/name-rule.js';
import { checkKey, SHARED } from '../../../shared/base/names.js';
import { assertSpelling } from '../../../shared/base/options.js';
import { abortable, backoffMs, unlessAborted } from '../../../shared/base/runtime.js';
import { decode, encode, type Schema } from '../../../shared/base/schema.js';
import { STEPS, storedStep } from '../../../shared/features/once/stored.js';
import { Partition } from '../../../shared/features/partition.js';
import type { CallOptions, Input } from '../../../shared/protocol/operations/table.js';
import { unsubscribeAll } from '../../../shared/state/source.js';
import type { Session } from '../../replica/session.js';
import type { HeldClaim } from '../../work/claim.js';
import type { ClaimOptions, Claims } from '../../work/claims.js';

export interface OnceOptions<T> extends ClaimOptions, Pick<CallOptions, 'claim'> {
  /** Where the result is stored, and so who shares it. By default `shared`. */
  readonly partition?: Partition | string | undefined;
  /** Checks the result, both before it is stored and when it is read. */
  readonly schema?: Schema<T> | undefined;
}

/** Which stored results to delete. */
export type OnceSelection = Omit<Input<'once.delete'>, 'partition'> & Pick<OnceOptions<never>, 'partition'>;

/** `signal` aborts when the caller's does, or when another caller may be about to take the step over. */
export type Step<T> = (step: { readonly signal: AbortSignal }) => T | Promise<T>;

/** Runs `step` unless its result is stored, and gives the stored result. */
export async function once<T>(
  session: Session,
  claims: Claims,
  key: string,
  step: Step<T>,
  options: OnceOptions<T> = {},
): Promise<Frozen<T>> {
  assertSpelling('once', options, ['partition', 'schema', 'claim', 'ttlMs']);
  const { partition: where = SHARED, schema, signal, claim: under } = options;
  checkKey(key, 'step key');
  if (typeof step !== 'function')
    throw new CoslateError('invalid_input', 'once() takes a function, so that it can leave it uncalled.');
  const partition = new Partition(session.mirrors.get(partitionName(where)));
  const address = { partition: partition.name, key };
  const entry = partition.map(STEPS).entry(key);
  const path = formatPath(STEPS, [key]);
  // A step that gave nothing reads as undefined, which is then what T is.
  const result = (value: Json | undefined): Frozen<T> =>
    decode(value as Json, path, schema, () => entry.author() ?? '');

  async function run(claim: HeldClaim): Promise<Frozen<T>> {
    let value: Json | undefined;
    try {
      const given = await step({ signal: signal ? AbortSignal.any([signal, claim.signal]) : claim.signal });
      value =
        given === undefined && !schema ? undefined : freeze(JSON.parse(encode(given, path, schema, session.limits)));
    } catch (error) {
      await claim.release();
      throw error;
    }
    // The result has been paid for, so it goes to the server even if the caller stops waiting.
    const finished = session.call('once.finish', { ...address, value });
    finished.then(
      () => claim.lose('the step is finished'),
      () => claim.release(),
    );
    const stored = await unlessAborted(signal, 'the result to be stored', finished);
    return result(stored.first ? value : stored.value);
  }

  /** A result comes as a change to the partition. A step that was given up shows nowhere, so it is asked about. */
  async function awaitOther(): Promise<void> {
    for (let polls = 0; !storedStep(partition, key); polls++) {
      await abortable<unknown>(signal, `the step ${quote(key)}`, (resolve) =>
        unsubscribeAll([
          entry.subscribe(resolve),
          session.runtime.after(backoffMs(session.runtime, polls, 50, 1000), () => resolve(undefined)),
        ]),
      );
      if (storedStep(partition, key)) return;
      if ((await session.call('once.get', address, { signal })).status !== 'running') return;
    }
  }

  for (;;) {
    const stored = storedStep(partition, key);
    if (stored) return result(stored.value);
    const claim = await claims.acquire(
      `The claim on the step ${quote(key)}`,
      async (terms) => {
        const begun = await session.call('once.begin', { ...address, ...terms }, { claim: under });
        return begun.status === 'yours' ? begun.fence : null;
      },
      options,
    );
    if (claim) return run(claim);
    await awaitOther();
  }
}
