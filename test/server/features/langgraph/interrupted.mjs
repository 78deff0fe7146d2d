// Runs a graph until it asks a person, or with "crash" until the middle of its next step, and waits to be killed.
// With "resume" it finishes the graph.
import { Annotation, Command, interrupt, START, StateGraph } from '@langchain/langgraph';
import { CoslateSaver } from 'coslate/langgraph';

const [mode] = process.argv.slice(2);
const waitToBeKilled = (message) => new Promise(() => process.stdin.resume() && console.log(message));
const done = Annotation({ reducer: (all, more) => all.concat(more), default: () => [] });
const graph = new StateGraph(Annotation.Root({ done }))
  .addNode('draft', () => ({ done: [`drafted in ${mode}`] }))
  .addNode('review', () => ({ done: [`${interrupt('Send it?')} in ${mode}`] }))
  .addNode('send', () => (mode === 'crash' ? waitToBeKilled('sending') : { done: [`sent in ${mode}`] }))
  .addEdge(START, 'draft')
  .addEdge('draft', 'review')
  .addEdge('review', 'send')
  .compile({ checkpointer: new CoslateSaver() });

const input = { begin: { done: [] }, crash: new Command({ resume: 'approved' }), resume: null }[mode];
const state = await graph.invoke(input, { configurable: { thread_id: 'letter' }, durability: 'sync' });
await waitToBeKilled(state.__interrupt__?.[0].value ?? state.done.join(', '));
