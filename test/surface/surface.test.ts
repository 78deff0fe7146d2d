import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { test } from 'vitest';
import { serveCli } from '../support/cli.js';
import { mcpAs } from '../support/mcp.js';
import { ADMIN_KEY } from '../support/world.js';
import { commandsReport } from './commands.js';
import { expectReport, report, section } from './layout.js';
import { type Schema, shape } from './schemas.js';
import { typesReport } from './types.js';

// These describe the built package. `npm test` builds it first.

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

const built = (path: string) => import(join(ROOT, 'dist', path));
const serve = () => serveCli([], { env: { COSLATE_ADMIN_KEY: ADMIN_KEY } });

test('exports and types are as reported', async () => {
  await expectReport('library', typesReport(ROOT));
});

test('commands, flags and environment variables are as reported', async () => {
  await expectReport('commands', await commandsReport(ROOT));
});

interface Post {
  parameters: { $ref: string }[];
  requestBody: { content: { 'application/json': { schema: { $ref: string } } } };
  responses: { 200: Post['requestBody'] };
  'x-access': string;
  'x-effect': string;
  'x-batchable'?: boolean;
}

test('routes and their fields are as reported', async () => {
  const { url } = await serve();
  const { paths, components } = await (await fetch(`${url}/openapi.json`)).json();
  const follow = ({ $ref }: { $ref: string }) =>
    $ref
      .split('/')
      .slice(2)
      .reduce((at, key) => at[key], components);
  const body = ({ content }: Post['requestBody']) => shape(follow(content['application/json'].schema));
  const operations = Object.entries<{ post: Post }>(paths).map(([path, { post, ...others }]) => {
    const namesIn = ({ parameters }) => parameters.map((one) => (one.$ref ? follow(one) : one).name).join(', ');
    if (!post)
      return section(
        path,
        Object.entries(others).map(([method, one]) => `${method.toUpperCase()} ${namesIn(one)}`),
      );
    const headers = post.parameters.map(follow).flatMap((one) => (one.in === 'header' ? one.name : []));
    const traits = [post['x-access'], post['x-effect'], ...(post['x-batchable'] ? ['batchable'] : []), ...headers];
    return section(`POST ${path}`, [
      traits.join(', '),
      `in ${body(post.requestBody)}`,
      `out ${body(post.responses[200])}`,
    ]);
  });
  const others = ['GET /', 'GET /healthz', 'GET /metrics', 'GET /openapi.json', 'GET /readyz', 'POST /mcp'].map(
    async (route) => {
      const [method, path] = route.split(' ');
      const { status, headers } = await fetch(url + path, { method });
      return `${route}  ${status} ${headers.get('content-type')?.split(';')[0]}`;
    },
  );
  await expectReport(
    'http',
    report([
      section('without a credential', await Promise.all(others)),
      `an error ${shape(components.schemas.Problem)}`,
      ...operations.sort(),
    ]),
  );
});

test('MCP tools and resources are as reported', async () => {
  const { url, run } = await serve();
  const token = (await run('token', 'job', 'me')).stdout.trim();
  const { client } = await mcpAs({ url, tokens: { me: token } }, 'me');
  const tools = (await client.listTools()).tools.map(({ name, annotations, inputSchema }) => {
    const effect = annotations?.readOnlyHint ? 'reads' : annotations?.destructiveHint ? 'overwrites' : 'adds';
    return `${name} (${effect}) ${shape(inputSchema as Schema)}`;
  });
  const resources = [
    ...(await client.listResources()).resources.map(({ uri, mimeType }) => `${uri}  ${mimeType}`),
    ...(await client.listResourceTemplates()).resourceTemplates.map((one) => `${one.uriTemplate}  ${one.mimeType}`),
  ];
  await expectReport('mcp', report([...tools.sort(), section('resources', resources.sort())]));
});

test('error codes are as reported', async () => {
  const { ERRORS } = await built('shared/base/errors.js');
  const { closeCodeOf } = await built('shared/protocol/messages.js');
  const codes = Object.entries<{ status: number; retryable: boolean }>(ERRORS).map(
    ([code, { status, retryable }]) =>
      `${code}  HTTP ${status}, close ${closeCodeOf(code)}${retryable ? ', retryable' : ''}`,
  );
  await expectReport('errors', report([codes.sort().join('\n')]));
});

test('metrics and their labels are as reported', async () => {
  const { Metrics } = await built('server/base/metrics.js');
  // A server shows one of them only if it has Redis, and a metric's labels only once it has a sample.
  const metrics = new Metrics(() => true);
  metrics.decided('value.get', {});
  metrics.answered('/healthz', 200, 1);
  const text: string = await (await metrics.scrape(0)).text();
  const lines = [...text.matchAll(/^# TYPE (coslate_\w+) (\w+)\n(.*)/gm)].map(([, name, type, sample = '']) => {
    const labels = [...sample.matchAll(/(\w+)="/g)].flatMap(([, label]) => (label === 'le' ? [] : label));
    return [name, type, ...labels.sort()].join('  ');
  });
  await expectReport('metrics', report([lines.sort().join('\n')]));
});
