import {
  BaseLlm,
  type BaseSessionService,
  type Context,
  FunctionTool,
  LlmAgent,
  type LlmRequest,
  type LlmResponse,
  LogLevel,
  Runner,
  setLogLevel,
} from '@google/adk';
import {
  CoslateSessionService,
  type SessionServiceOptions,
  type StateConflict,
} from '../../client/adapters/adk/index.js';
import { ADMIN_KEY, startWorld } from './world.js';

setLogLevel(LogLevel.ERROR);

export const ANN = { appName: 'shop', userId: 'ann@example.com', sessionId: 'visit' };

/** Makes these tool calls in one turn, and then says "done". */
export class ScriptedModel extends BaseLlm {
  readonly requests: LlmRequest[] = [];
  readonly #calls: { name: string; args: Record<string, unknown> }[];

  constructor(calls: { name: string; args: Record<string, unknown> }[]) {
    super({ model: 'scripted' });
    this.#calls = calls;
  }

  async *generateContentAsync(request: LlmRequest): AsyncGenerator<LlmResponse, void> {
    const first = this.requests.push(request) % 2 === 1;
    const parts = first
      ? this.#calls.map((functionCall) => ({ functionCall: { ...functionCall } }))
      : [{ text: 'done' }];
    yield { content: { role: 'model', parts } };
  }

  connect(): never {
    throw new Error('The scripted model has no live mode.');
  }
}

/** An agent whose model calls each of these tools. */
export function agentWith(name: string, ...actions: ((state: Context['state']) => unknown)[]) {
  const tools = actions.map(
    (action, index) =>
      new FunctionTool({
        name: `tool${index}`,
        description: 'Changes state.',
        execute: async (_input, context) => (await action((context as Context).state)) ?? { ok: true },
      }),
  );
  return new LlmAgent({ name, tools, model: new ScriptedModel(tools.map(({ name }) => ({ name, args: {} }))) });
}

export async function run(sessionService: BaseSessionService, agent: unknown, key = ANN, more = {}) {
  const runner = new Runner({ appName: key.appName, agent: agent as LlmAgent, sessionService, ...more });
  const events = [];
  for await (const event of runner.runAsync({ ...key, newMessage: { parts: [{ text: 'go' }] } })) events.push(event);
  return events;
}

/** Holds each caller until all have come. */
export function meeting(count: number) {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  let waiting = 0;
  return () => {
    if (++waiting === count) open();
    return opened;
  };
}

export async function adkWorld(options: Partial<SessionServiceOptions> = {}) {
  const world = await startWorld();
  const conflicts: StateConflict[] = [];
  const server = { url: world.url, adminKey: ADMIN_KEY };
  const another = (more: Partial<SessionServiceOptions> = {}) =>
    new CoslateSessionService({ ...server, onConflict: (one) => conflicts.push(one), ...options, ...more });
  const stateOf = async (key = ANN) => ({ ...(await another().getSession(key))?.state });
  return { world, server, conflicts, another, stateOf, service: another() };
}
