// A chat with the ordinary message reducer, one `invoke` for each turn. Prints the milliseconds that the turns took.
// With a folder it uses LangGraph's SQLite checkpointer there, and otherwise the server that the environment names.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { AIMessage, HumanMessage } from '@langchain/core/messages';
import { MemorySaver, MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { SqliteSaver } from '@langchain/langgraph-checkpoint-sqlite';
import { CoslateSaver } from '../../../dist/client/adapters/langgraph/index.js';

const [data] = process.argv.slice(2);
const texts = JSON.parse(readFileSync(0, 'utf8'));
// The peers have their own copy of LangChain, so both savers get that copy's serializer.
const { serde } = new MemorySaver();
const checkpointer = data ? SqliteSaver.fromConnString(join(data, 'checkpoints.db')) : new CoslateSaver({ serde });
const graph = new StateGraph(MessagesAnnotation)
  .addNode('agent', ({ messages }) => ({ messages: [new AIMessage(texts[messages.length])] }))
  .addEdge(START, 'agent')
  .compile({ checkpointer });

const config = { configurable: { thread_id: 'chat' } };
const start = performance.now();
for (let at = 0; at < texts.length; at += 2) await graph.invoke({ messages: [new HumanMessage(texts[at])] }, config);
const ms = performance.now() - start;
const { messages } = (await graph.getState(config)).values;
assert.deepEqual(
  messages.map(({ content }) => content),
  texts,
);
checkpointer.db?.close();
console.log(ms);
