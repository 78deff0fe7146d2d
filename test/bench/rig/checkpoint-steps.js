const base64 = (text) => Buffer.from(text).toString('base64');
const small = { type: 'json', data: base64('{}') };

/** The part of the walk that keeps a LangGraph thread, whose state is a long text that grows. */
export function* checkpointSteps(admin, text) {
  const thread = 'chat';
  const checkpoint = (nth, value, transcript) => ({
    thread,
    id: `${1000 + nth}`,
    parent: nth > 0 ? `${999 + nth}` : undefined,
    checkpoint: small,
    metadata: small,
    labels: [['run_id', `run${nth}`]],
    channels: [{ name: 'messages', value: { type: 'bytes', ...value }, transcript }],
  });
  const size = Buffer.byteLength(text);
  const transcript = { id: 'log', head: 1, entries: [{ message: 'first', value: small }], carried: false };
  const { ids } = yield admin(
    'langgraph.put',
    checkpoint(0, { parts: [base64(text)] }, transcript),
    'Store a checkpoint',
  );
  yield admin('langgraph.transcript', { thread, id: 'log', head: 1 });
  yield admin('langgraph.put', checkpoint(1, { base: ids[0], parts: [[0, size], base64('More.')] }));
  yield admin('langgraph.put', checkpoint(2, { parts: [base64(`First. ${text}`)] }), 'Compare one with its parent');
  const writes = [{ index: 0, channel: 'messages', value: { type: 'json', parts: [small.data] } }];
  yield admin('langgraph.putWrites', { thread, id: '1001', task: 'task', writes });
  yield admin('langgraph.list', { thread }, 'List checkpoints');
  yield admin('langgraph.replay', { thread, channels: ['messages'] });
  yield admin('langgraph.copy', { thread, target: 'copy' }, 'Copy a thread');
  yield admin('langgraph.deleteRuns', { runs: ['run0'] });
  yield admin('langgraph.delete', { thread, keepLatest: true }, 'Prune a thread');
  yield admin('langgraph.delete', { thread: 'copy' }, 'Erase a thread');
}
