// A graph whose one node adds an item to its state, again and again. Prints the milliseconds that the steps took.
import { join } from 'node:path';
import { Annotation, DeltaChannel, END, START, StateGraph } from '@langchain/langgraph';
import { SqliteSaver } from '@langchain/langgraph-checkpoint-sqlite';
import { finding } from '../rig/prose.js';

const [data, count, channel] = process.argv.slice(2);
const steps = Number(count);
const checkpointer = SqliteSaver.fromConnString(join(data, 'checkpoints.db'));
const state = Annotation.Root({
  findings:
    channel === 'delta'
      ? new DeltaChannel((all, writes) => all.concat(...writes), { initialValueFactory: () => [] })
      : Annotation({ reducer: (all, more) => all.concat(more), default: () => [] }),
});
const items = Array.from({ length: steps }, (_, step) => finding(step));
const graph = new StateGraph(state)
  .addNode('step', ({ findings }) => ({ findings: [items[findings.length]] }))
  .addEdge(START, 'step')
  .addConditionalEdges('step', ({ findings }) => (findings.length < steps ? 'step' : END))
  .compile({ checkpointer });

const config = { configurable: { thread_id: 'job' }, recursionLimit: steps + 1, durability: 'sync' };
const start = performance.now();
await graph.invoke({ findings: [] }, config);
const ms = performance.now() - start;
const stored = (await graph.getState(config)).values.findings.length;
checkpointer.db.close();
console.log(JSON.stringify({ ms, stored }));
