import { BaseChatModel } from '@langchain/core/language_models/chat_models';
import { AIMessage, type BaseMessage, HumanMessage, SystemMessage } from '@langchain/core/messages';
import { convertToOpenAITool } from '@langchain/core/utils/function_calling';
import { MemorySaver, MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt';
import { createAgent } from 'langchain';
import { expect, test } from 'vitest';
import { coslateMiddleware, coslateTools, freshContext } from '../../../client/adapters/langgraph/index.js';
import type { Membership } from '../../../client/adapters/member.js';
import { startWorld, workspaceWith } from '../../support/world.js';

type Step = () => Promise<{ name: string; args: object }>;

class Scripted extends BaseChatModel {
  readonly prompts: BaseMessage[][] = [];
  bound: object[] = [];
  constructor(readonly steps: Step[] = []) {
    super({});
  }
  _llmType() {
    return 'scripted';
  }
  override bindTools(tools: object[]) {
    this.bound = tools;
    return this;
  }
  async _generate(messages: BaseMessage[]) {
    const id = `call${this.prompts.push(messages)}`;
    const call = await this.steps.shift()?.();
    const message = new AIMessage({ content: call ? '' : 'Done.', tool_calls: call ? [{ ...call, id }] : [] });
    return { generations: [{ text: message.text, message }] };
  }
}

const THREAD = { configurable: { thread_id: 't' } };
const go = () => ({ messages: [new HumanMessage('go')] });
const count = (value: unknown, word: string) => JSON.stringify(value).split(word).length - 1;

const withMiddleware = (model: Scripted, me: Membership, checkpointer = new MemorySaver()) =>
  createAgent({ model, systemPrompt: 'Be brief.', middleware: [coslateMiddleware(me)], checkpointer });

function plainGraph(model: Scripted, me: Membership, checkpointer: MemorySaver) {
  const tools = coslateTools(me);
  const chain = freshContext(me).pipe(model.bindTools(tools));
  return new StateGraph(MessagesAnnotation)
    .addNode('model', async ({ messages }) => ({
      messages: [await chain.invoke([['system', 'Be brief.'], ...messages])],
    }))
    .addNode('tools', new ToolNode(tools))
    .addEdge(START, 'model')
    .addEdge('tools', 'model')
    .addConditionalEdges('model', toolsCondition)
    .compile({ checkpointer });
}

test('a stock agent keeps every stale copy of the state that it is given', async () => {
  const model = new Scripted();
  const agent = createAgent({ model, checkpointer: new MemorySaver() });
  for (const sea of ['calm', 'stormy']) await agent.invoke({ messages: [new HumanMessage(sea)] }, THREAD);
  expect(count(model.prompts.at(-1), 'calm')).toBe(1);
});

test.each([withMiddleware, plainGraph])(
  '%o: each prompt has the present state once, and no checkpoint',
  async (build) => {
    const { writer, human } = await workspaceWith('writer', 'human');
    const sea = (weather: string) => {
      human.shared.value('sea').set(weather);
      return human.saved();
    };
    await sea('calm');
    const model = new Scripted([
      () => sea('stormy').then(() => ({ name: 'append', args: { path: 'log.md', text: 'Sailed.', suggest: null } })),
      async () => ({ name: 'edit', args: { path: 'log.md', quote: 'x' } }),
    ]);
    const saver = new MemorySaver();
    const agent = build(model, writer, saver);
    await agent.invoke(go(), THREAD);
    const { messages } = await agent.invoke(go(), THREAD);

    expect(model.prompts.map((prompt) => `${count(prompt, 'calm')}${count(prompt, 'stormy')}`)).toEqual([
      '10',
      '01',
      '01',
      '01',
    ]);
    for (const prompt of model.prompts)
      expect(prompt.filter(({ type }) => type === 'system').map(({ text }) => text)).toEqual(['Be brief.']);
    for await (const saved of saver.list(THREAD)) expect(JSON.stringify(saved)).not.toMatch(/calm|stormy/);
    expect(messages.filter(({ type }) => type === 'tool').map(({ text }) => 'error' in JSON.parse(text))).toEqual([
      false,
      true,
    ]);
    await human.refresh();
    expect(human.shared.document('log.md').blame()).toMatchObject([{ author: 'writer', text: 'Sailed.' }]);
    const edit = model.bound.map((tool) => convertToOpenAITool(tool).function).find(({ name }) => name === 'edit');
    expect(edit?.parameters).toMatchObject({ properties: { quote: { type: 'string' } } });
  },
);

test('the context joins a picture, or stands alone', async () => {
  const { writer } = await workspaceWith('writer');
  writer.shared.value('sea').set('calm');
  const picture = { type: 'image_url', image_url: { url: 'data:image/png;base64,AA==' } };
  const [asked] = await freshContext(writer).invoke([new HumanMessage({ content: [picture] })]);
  expect(asked?.content).toEqual([{ type: 'text', text: expect.stringContaining('calm') }, picture]);
  const alone = await freshContext(writer).invoke([new SystemMessage('Be brief.')]);
  expect(alone.map(({ type }) => type)).toEqual(['system', 'human']);
  expect(await freshContext(writer).invoke('Hello')).toHaveLength(1);
});

test('a token that the server refuses stops the run, and names the cause', async () => {
  const world = await startWorld();
  await world.create(['writer']);
  const me = { url: world.url, workspace: 'job', token: `${world.tokens.writer}x` };
  await expect(withMiddleware(new Scripted(), me).invoke(go(), THREAD)).rejects.toMatchObject({
    cause: { code: 'unauthorized' },
  });
});
