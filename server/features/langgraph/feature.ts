import { langGraphFeature } from '../../../shared/features/langgraph/feature.js';
import type { Handlers } from '../../dispatch/handler.js';
import type { ServerFeature } from '../../operations/feature.js';
import { copy, erase, eraseRuns, prune } from './erasing.js';
import { list, replay } from './reading.js';
import { RECORDS_PREFIX, Table } from './table.js';
import { threadIn } from './thread.js';
import { serializedOf } from './values.js';
import { put, putWrites } from './writing.js';

type Name = keyof typeof langGraphFeature.operations;

const handlers: Handlers<Name> = {
  'langgraph.put': (context, input) => put(threadIn(new Table(context), input.thread), input),
  'langgraph.putWrites': (context, input) => putWrites(threadIn(new Table(context), input.thread), input),
  'langgraph.list': (context, input) => list(new Table(context), input),
  'langgraph.replay': (context, input) => replay(threadIn(new Table(context), input.thread), input),

  async 'langgraph.transcript'(context, { thread, namespace, ...pointer }) {
    const { entries, later } = await threadIn(new Table(context), thread).transcripts.read(namespace, pointer);
    return { entries: entries.map(({ message, value }) => ({ message, value: serializedOf(value) })), later };
  },

  async 'langgraph.copy'(context, { thread, target }) {
    await copy(new Table(context), thread, target);
  },

  async 'langgraph.delete'(context, { thread, keepLatest }) {
    await (keepLatest ? prune : erase)(threadIn(new Table(context), thread));
  },

  async 'langgraph.deleteRuns'(context, { runs }) {
    await eraseRuns(new Table(context), runs);
  },
};

/** LangGraph's checkpoints, as records of `shared`. Their bytes are the serializer's, and mean nothing to the server. */
export const langGraph: ServerFeature<Name> = { ...langGraphFeature, handlers, privateRecords: RECORDS_PREFIX };
