import { CoslateError, ERRORS, quote } from '../../shared/protocol/errors.js';
import type { Answer, Request } from '../../shared/protocol/messages.js';
import { ADMIN } from '../../shared/protocol/names.js';
import type { Operation } from '../../shared/protocol/operations/operation.js';
import { OPERATIONS, REGISTRY_OPERATIONS } from '../../shared/protocol/operations/table.js';
import { assertJson } from '../../shared/state/json.js';
import { argument } from '../../shared/state/schema.js';
import { reportable } from '../failure.js';
import { assertUnchanged } from '../history/staleness.js';
import type { Environment } from '../runtime.js';
import type { Receipt } from '../storage/store.js';
import { authenticate, type Credential, canRead } from '../workspace/access.js';
import { ENVELOPE_DEPTH } from '../workspace/nesting.js';
import type { Registry } from '../workspace/registry.js';
import type { Workspace } from '../workspace/workspace.js';
import { assertHeld } from './claims.js';
import { Context } from './context.js';
import { HANDLERS, REGISTRY_HANDLERS } from './handlers.js';
import { type Finish, Later } from './later.js';
import { newReceipt, receiptId, replay } from './receipts.js';
import { assertMayRun } from './roles.js';

/** A refusal is an answer too, and a retry gets it again. The server's own trouble is not. */
const isRefusal = ({ code }: CoslateError): boolean => ERRORS[code].status < 500;

function lookUp<Name extends string>(table: Record<Name, Operation>, name: string): Name {
  // Being a key of the table is what makes it a Name.
  if (Object.hasOwn(table, name)) return name as Name;
  throw new CoslateError(
    'not_found',
    `There is no operation ${quote(name)} here. There are: ${Object.keys(table).join(', ')}.`,
  );
}

/** The result is `never` so that it fits any handler: the handler and the schema were both found by one name. */
function parse(operation: Operation, { name, input = {} }: Request, { limits }: Environment): never {
  assertJson(input, 'input', limits.valueDepth + ENVELOPE_DEPTH);
  return argument(operation.input, input, `run ${name}`) as never;
}

/** A request whose handler is working outside the loop. When `rest` resolves, run what it gives in the loop. */
export interface Suspended {
  readonly rest: Promise<() => Promise<Answer | Suspended>>;
  readonly writes: boolean;
}

const READS = new Set(Object.entries(OPERATIONS).flatMap(([name, { effect }]) => (effect === 'read' ? name : [])));

export const mayWrite = ({ name }: Request): boolean => !READS.has(name);

/** Decides one request from outside the loop, and resolves once its outcome is stored. */
export async function answerRequest(workspace: Workspace, credential: Credential, request: Request): Promise<Answer> {
  let outcome = await workspace.run(() => execute(workspace, credential, request), mayWrite(request));
  while ('rest' in outcome) outcome = await workspace.run(await outcome.rest, outcome.writes);
  return outcome;
}

/** Decides one request and seals its commit. Call it in the workspace's loop. `finish` stands in for the handler. */
export async function execute(
  workspace: Workspace,
  credential: Credential,
  request: Request,
  finish?: Finish<object>,
): Promise<Answer | Suspended> {
  const outcome = await decideInWorkspace(workspace, credential, request, finish);
  const name = Object.hasOwn(OPERATIONS, request.name) ? request.name : 'unknown';
  if (!('rest' in outcome)) workspace.environment.metrics?.decided(name, outcome);
  return outcome;
}

async function decideInWorkspace(
  workspace: Workspace,
  credential: Credential,
  request: Request,
  finish?: Finish<object>,
): Promise<Answer | Suspended> {
  const { contents, environment } = workspace;
  let keep: ((answer: Answer) => void) | undefined;
  let mayBeDone = false;
  try {
    const caller = authenticate(contents.directory, credential, environment.runtime.now());
    const name = lookUp(OPERATIONS, request.name);
    const operation: Operation = OPERATIONS[name];
    const input = parse(operation, request, environment);
    const context = new Context(workspace, caller);

    const id = receiptId(operation, request);
    if (id !== undefined) {
      const owner = `${caller.name}@${caller.since}`;
      mayBeDone = true;
      const receipt = await workspace.receipt(owner, id);
      mayBeDone = false;
      if (receipt) return replay(receipt, request, (partition) => canRead(contents.directory, caller, partition));
      keep = (answer) =>
        workspace.keep(
          newReceipt(operation, request, answer, {
            caller: owner,
            id,
            streams: [...context.partitions],
            time: context.now,
          }),
        );
    }

    assertMayRun(caller, name);
    if (request.claim !== undefined) assertHeld(context, request.claim);
    if (request.ifUnchanged) await assertUnchanged(context, request.ifUnchanged);
    const result = await (finish ? finish(context) : HANDLERS[name](context, input));
    if (result instanceof Later) {
      return {
        rest: result.start(workspace).then((rest) => () => execute(workspace, credential, request, rest)),
        writes: mayWrite(request),
      };
    }
    context.room.assertEnough();
    workspace.seal(name);
    const answer = { output: { ...result, revision: contents.head.revision } };
    keep?.(answer);
    return answer;
  } catch (thrown) {
    contents.rollBack();
    // An answer is final, and this may be the retry of a request that took effect. So it gets none, and is sent again.
    if (mayBeDone) throw thrown;
    const error = reportable(thrown, environment.logger);
    const answer = { error: error.toJSON() };
    // A lost claim leaves the id free for the claim's next holder.
    // A stale reading leaves the id free too, for the same request on a fresh one.
    if (isRefusal(error) && error.code !== 'claim_lost' && error.code !== 'changed') keep?.(answer);
    return answer;
  }
}

/** Decides one request about the set of workspaces. The caller has shown the admin key. */
export function executeOnRegistry(registry: Registry, request: Request): Promise<Answer> {
  const decide = async (): Promise<Answer> => {
    const name = lookUp(REGISTRY_OPERATIONS, request.name);
    const operation: Operation = REGISTRY_OPERATIONS[name];
    const input = parse(operation, request, registry.environment);
    const id = receiptId(operation, request);
    const receipt = id === undefined ? undefined : await registry.store.receipt(id);
    if (receipt) return replay(receipt, request, () => true);
    const time = registry.environment.runtime.now();
    const receiptOf = (answer: Answer): Receipt | undefined =>
      id === undefined ? undefined : newReceipt(operation, request, answer, { caller: ADMIN, id, streams: [], time });
    let storedWithChange = false;
    const receiptFor = (output: object): Receipt | undefined => {
      storedWithChange = true;
      return receiptOf({ output });
    };
    let answer: Answer;
    try {
      answer = { output: await REGISTRY_HANDLERS[name]({ registry, receiptFor }, input) };
      if (storedWithChange) return answer;
    } catch (error) {
      if (!(error instanceof CoslateError && isRefusal(error))) throw error;
      answer = { error: error.toJSON() };
    }
    // A request that changed nothing must change nothing when it is retried, whatever has happened in between.
    const kept = receiptOf(answer);
    if (kept) await registry.store.keep(kept);
    return answer;
  };
  // The original and its retry may run at once on two nodes. Only one can store the receipt, and with it any change,
  // so the other fails, and then answers from that receipt.
  const orReplay = async (error: unknown): Promise<Answer> => {
    const lost = error instanceof CoslateError && error.code === 'storage_failed';
    const receipt = lost && request.id !== undefined ? await registry.store.receipt(request.id) : undefined;
    if (receipt) return replay(receipt, request, () => true);
    throw error;
  };
  return registry.inTurn(() => decide().catch(orReplay));
}
