import assert from 'node:assert/strict';

/** JSON text of about this many bytes. It is written out directly, so that making it costs the benchmark little. */
const fill = (bytes, item) => Array.from({ length: Math.ceil(bytes / item(0).length) }, (_, nth) => item(nth)).join();
const wideObject = (bytes) => `{${fill(bytes, (nth) => `"k${`${nth}`.padStart(7, '0')}":[1]`)}}`;
const tool = (input) => `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"set","arguments":${input}}}`;

/** What a large request costs the server when it must be refused. */
export default async function refusals(bench) {
  const server = await bench.server();
  const members = ['editor', { name: 'viewer', role: 'viewer' }];
  const room = await server.room('job', members);
  const bytes = bench.size(14e6, 4.3e6);
  const value = `{"name":"v","value":${wideObject(bytes)}}`;
  const post = (member, path, body) => async () => {
    const headers = {
      authorization: `Bearer ${room.tokens[member]}`,
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
    };
    return (await fetch(`${server.url}/${path}`, { method: 'POST', headers, body })).text();
  };
  const operation = (member, name, body) => post(member, `v1/workspaces/job/${name}`, body);
  const viewer = await server.connect(room, 'viewer');
  const input = JSON.parse(value);
  const rows = [
    ['A viewer sets a value', 'forbidden', operation('viewer', 'value.set', value)],
    ['The same, over MCP', 'forbidden', post('viewer', 'mcp', tool(value))],
    ['The same, on a socket', 'forbidden', () => viewer.call('value.set', input).catch(({ code }) => code)],
    ['A value that is too large', 'valueBytes', operation('editor', 'value.set', value)],
    [
      'A list that is too long',
      'listLength',
      operation('editor', 'list.push', `{"name":"l","items":[${fill(bytes, () => '"tide table"')}]}`),
    ],
    ['Nesting that is too deep', 'valueDepth', operation('editor', 'value.set', '['.repeat(bytes))],
  ];
  await post('viewer', 'mcp', tool('{}'))();
  for (const [row, refusal, send] of rows) {
    for (let run = 0; run < bench.size(3, 1); run++) {
      const before = await server.usage();
      assert.match(await send(), new RegExp(refusal));
      bench.record(row, 'ms', 'Server CPU', (await server.usage()).cpuMs - before.cpuMs);
      // The meter takes CPU time of its own, so it gets a request of its own.
      await server.usage('start metering');
      await send();
      bench.record(row, 'ms', 'Longest stall', (await server.usage('stop metering')).stallMs);
    }
  }
}
