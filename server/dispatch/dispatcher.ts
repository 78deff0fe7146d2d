import { CoslateError, quote } from '../../shared/base/errors.js';
import { assertJson, factsOf } from '../../shared/base/json.js';
import { LEDGER } from '../../shared/base/names.js';
import { argument } from '../../shared/base/schema.js';
import { inSlices, Pace, type Work } from '../../shared/base/slices.js';
import type { Condition } from '../../shared/protocol/given-condition.js';
import type { Answer, Request } from '../../shared/protocol/messages.js';
import type { Operation } from '../../shared/protocol/operation.js';
import {
  type OperationTable,
  REGISTRY_OPERATIONS,
  type RegistryOperationName,
} from '../../shared/protocol/operations/table.js';
import { reportable } from '../base/failure.js';
import type { Environment } from '../base/runtime.js';
import { assertMayRun, authenticate, type Credential, canRead } from '../engine/admission/access.js';
import { ENVELOPE_DEPTH } from '../engine/admission/nesting.js';
import type { Registry } from '../engine/registry.js';
import type { Workspace } from '../engine/workspace.js';
import { Context, NotBuilt, RECEIVED } from './context.js';
import { type Continuation, Deferred, type Handler, type RegistryHandlers, Waiting } from './handler.js';
import { answerOnce, hashOf, idempotencyKey, isRefusal, keyOwner, replay, toStoredAnswer } from './idempotency.js';
import { largeArgument } from './large-input.js';

const noSuchOperation = (name: string, known: Iterable<string>): CoslateError =>
  new CoslateError('not_found', `There is no operation ${quote(name)} here. There are: ${[...known].join(', ')}.`);

/** Checks large input in slices. The result is `never` so that it fits any handler: both were found by one name. */
function parse(operation: Operation, { name, input = {} }: Request, { limits, runtime }: Environment): Promise<never> {
  assertJson(input, 'input', limits.valueDepth + ENVELOPE_DEPTH);
  const parsed = factsOf(input)
    ? inSlices(runtime, largeArgument(operation.input, input, `run ${name}`))
    : Promise.resolve(argument(operation.input, input, `run ${name}`));
  return parsed as Promise<never>;
}

/** The rest of a handler cannot be run again, so what it is likely to touch is built first. */
function* buildFor({ workspace: { contents }, directory, caller }: Context, input: { partition?: unknown }): Work {
  for (const name of [input.partition, LEDGER])
    if (typeof name === 'string' && canRead(directory, caller, name)) yield* contents.document(name).load();
}

/** A request whose handler is working outside the loop. When `rest` resolves, run what it gives in the loop. */
export interface Suspended {
  readonly rest: Promise<() => Promise<Answer | Suspended>>;
  readonly writes: boolean;
  /** Whether the work outside the loop is only waiting. */
  readonly waited: boolean;
}

interface DispatcherParts {
  readonly operations: OperationTable;
  readonly handlers: ReadonlyMap<string, Handler>;
  readonly registryHandlers: RegistryHandlers<RegistryOperationName>;
  /** For each condition that a request may set, the check that throws unless it holds. */
  readonly preconditions: {
    claim(context: Context<Workspace>, fence: number): void;
    ifUnchanged(context: Context<Workspace>, condition: Condition): Promise<void>;
  };
}

/** The only place that authenticates a request, checks its input and role, replays a stored answer and runs a handler. */
export class Dispatcher {
  readonly operations: OperationTable;
  readonly #parts: DispatcherParts;

  constructor(parts: DispatcherParts) {
    this.operations = parts.operations;
    this.#parts = parts;
  }

  mayWrite({ name }: Request): boolean {
    return this.operations.get(name)?.effect !== 'read';
  }

  /**
   * Decides one request from outside the loop, and resolves once its outcome is stored. A request that waits does
   * nothing more once `isGone` says that its caller has hung up, so nothing is granted to nobody.
   */
  async answer(
    workspace: Workspace,
    credential: Credential,
    request: Request,
    isGone?: () => boolean,
  ): Promise<Answer> {
    let outcome = await workspace.run(() => this.execute(workspace, credential, request), this.mayWrite(request));
    while ('rest' in outcome) {
      const rest = await outcome.rest;
      if (outcome.waited && isGone?.()) throw new CoslateError('aborted', 'The caller hung up while it waited.');
      outcome = await workspace.run(rest, outcome.writes);
    }
    return outcome;
  }

  /** Decides one request and seals its commit. Call it in the workspace's loop. `finish` stands in for the handler. */
  async execute(
    workspace: Workspace,
    credential: Credential,
    request: Request,
    finish?: Continuation<object>,
  ): Promise<Answer | Suspended> {
    const outcome = await this.#decide(workspace, credential, request, finish);
    const name = this.operations.has(request.name) ? request.name : 'unknown';
    if (!('rest' in outcome)) workspace.environment.metrics?.decided(name, outcome);
    return outcome;
  }

  async #decide(
    workspace: Workspace,
    credential: Credential,
    request: Request,
    finish?: Continuation<object>,
  ): Promise<Answer | Suspended> {
    const { contents, environment } = workspace;
    const { handlers, preconditions } = this.#parts;
    let keep: ((answer: Answer) => void) | undefined;
    let mayBeDone = false;
    const pace = new Pace(environment.runtime);
    try {
      const caller = authenticate(contents.directory, credential, environment.runtime.now());
      const { name } = request;
      const [operation, handler] = [this.operations.get(name), handlers.get(name)];
      if (!operation || !handler) throw noSuchOperation(name, this.operations.keys());
      const input = await parse(operation, request, environment);
      const context = new Context(
        workspace,
        caller,
        !finish,
        Reflect.get(request, RECEIVED),
        request.ifUnchanged?.revision,
      );

      const id = idempotencyKey(operation, request);
      if (id !== undefined) {
        const owner = keyOwner(caller);
        mayBeDone = true;
        const inputHash = await pace.run(hashOf(request, operation.incidental));
        const stored = await workspace.storedAnswer(owner, id);
        mayBeDone = false;
        if (stored) return replay(stored, inputHash, (partition) => canRead(contents.directory, caller, partition));
        const about = { inputHash, caller: owner, id, time: context.now };
        keep = (answer) =>
          workspace.keep(toStoredAnswer(operation, answer, { ...about, streams: [...context.partitions] }));
      }

      assertMayRun(caller, name, operation);
      if (request.claim !== undefined) preconditions.claim(context, request.claim);
      if (request.ifUnchanged) await preconditions.ifUnchanged(context, request.ifUnchanged);
      if (finish && this.mayWrite(request)) await pace.run(buildFor(context, input));
      const result = await (finish ? finish(context) : handler(context, input));
      if (result instanceof Deferred) {
        return {
          rest: result.start(workspace).then((rest) => () => this.execute(workspace, credential, request, rest)),
          writes: this.mayWrite(request),
          waited: result instanceof Waiting,
        };
      }
      await pace.run(context.quota.check());
      await pace.run(contents.prepareToSeal(workspace.subscribers.size > 0));
      workspace.seal(name);
      const answer = { output: { ...result, revision: contents.head.revision } };
      keep?.(answer);
      return answer;
    } catch (thrown) {
      contents.rollBack();
      if (thrown instanceof NotBuilt) {
        const failure = await pace.run(thrown.document.load()).then(
          () => undefined,
          (error) => reportable(error, environment.logger),
        );
        return failure ? { error: failure.toJSON() } : this.#decide(workspace, credential, request);
      }
      if (await pace.run(workspace.compactor.compactIfFull(thrown)))
        return this.#decide(workspace, credential, request);
      // An answer is final, and this may be the retry of a request that took effect. So it gets none, and is sent again.
      if (mayBeDone) throw thrown;
      const error = reportable(thrown, environment.logger);
      const answer = { error: error.toJSON() };
      // A lost claim leaves the key free for the claim's next holder, and a stale reading for a retry on a fresh one.
      if (isRefusal(error) && error.code !== 'claim_lost' && error.code !== 'changed') keep?.(answer);
      return answer;
    }
  }

  /** Decides one request about the set of workspaces. The caller has shown the admin key. */
  async executeOnRegistry(registry: Registry, request: Request): Promise<Answer> {
    const { store, environment } = registry;
    if (!Object.hasOwn(REGISTRY_OPERATIONS, request.name))
      throw noSuchOperation(request.name, Object.keys(REGISTRY_OPERATIONS));
    // Being a key of the table is what makes it a name.
    const name = request.name as RegistryOperationName;
    const operation: Operation = REGISTRY_OPERATIONS[name];
    const decide = async (): Promise<Answer> => {
      const input = await parse(operation, request, environment);
      const id = idempotencyKey(operation, request);
      const { runtime } = environment;
      const key =
        id === undefined ? id : { id, inputHash: await inSlices(runtime, hashOf(request)), time: runtime.now() };
      return answerOnce(store, operation, key, (answerToStore) =>
        this.#parts.registryHandlers[name]({ registry, answerToStore }, input),
      );
    };
    // A read has no retry to keep in order, and may wait for long.
    return operation.effect === 'read' ? decide() : registry.serially(decide);
  }
}
