import { once } from 'node:events';
import { request } from 'node:http';
import { describe, expect, test } from 'vitest';
import { until } from '../../support/stock.js';
import { callAs, notesIn, post, rawReplica, revisionOf, serverClock } from '../../support/wire.js';
import { ADMIN_KEY, startWorld, type WorldOptions } from '../../support/world.js';

const DAY_MS = 24 * 3600 * 1000;
const grow = { partition: 'shared', name: 'notes', quote: 'Tides', replacement: 'Tides!' };

async function team(options?: WorldOptions) {
  const world = await startWorld(options);
  await world.create(['owner', 'ann'], { teams: { desk: ['ann'] }, state: { texts: { notes: 'Tides' } } });
  return world;
}

describe('once only', () => {
  test('one id takes effect once: in one tick, over either transport, across a restart and a week later', async () => {
    const clock = serverClock();
    const world = await team();
    const ann = await rawReplica(world, 'ann');
    ann.say(
      ...[1, 2].map((seq) => ({
        type: 'request' as const,
        seq,
        request: { id: 'id', name: 'text.replace', input: grow },
      })),
    );
    await ann.first('reply');
    const answers = ann.all('reply').map(({ answer }) => answer);
    clock.advance(7 * DAY_MS);
    await world.restart();
    const { body } = await callAs(world, 'ann', 'text.replace', grow, 'id');
    expect(answers).toEqual([{ output: body }, { output: body }]);
    expect(await notesIn(world)).toBe('Tides!');
  });

  test('the same id with another input is refused, and each member has its own ids', async () => {
    const world = await team();
    await callAs(world, 'ann', 'text.replace', grow, 'id');
    expect((await callAs(world, 'ann', 'text.replace', { ...grow, replacement: '' }, 'id')).body.code).toBe(
      'id_reused',
    );
    await callAs(world, 'owner', 'text.replace', grow, 'id');
    expect(await notesIn(world)).toBe('Tides!!');
  });

  test('a refusal is given again, even when the request would now succeed', async () => {
    const world = await team();
    const early = () => callAs(world, 'ann', 'text.replace', { ...grow, quote: '!' }, 'id');
    const refusal = await early();
    await callAs(world, 'ann', 'text.replace', grow);
    expect([await early(), refusal.status]).toEqual([refusal, 409]);
  });

  test('a retried delete that found nothing does not delete a workspace made since', async () => {
    const world = await startWorld();
    const remove = () => post(world, 'workspace.delete', { name: 'job' }, { id: 'delete' });
    const refusal = await remove();
    await world.create(['ann']);
    expect([await remove(), refusal.status]).toEqual([refusal, 404]);
    expect(await world.admin.listWorkspaces()).toHaveLength(1);
  });

  test('a retried create that found the workspace there does not bring it back once deleted', async () => {
    const world = await team();
    const ensure = () => post(world, 'workspace.create', { name: 'job', ifMissing: true }, { id: 'ensure' });
    const answer = await ensure();
    await world.admin.deleteWorkspace('job');
    expect(await ensure()).toEqual(answer);
    expect(await world.admin.listWorkspaces()).toEqual([]);
  });

  test.each([
    ['workspace.create', { name: 'next', members: [{ name: 'cy' }] }],
    ['workspaces/job/member.add', { name: 'cy' }],
    ['workspaces/job/token.create', { member: 'ann' }],
  ])('a replay of %s is the same but for its token', async (path, input) => {
    const world = await team();
    const first = JSON.stringify(await post(world, path, input, { id: 'id' }));
    await world.restart();
    expect(first).toContain('"cos_');
    expect(JSON.stringify(await post(world, path, input, { id: 'id' }))).toBe(first.replace(/"cos_[^"]+"/, 'null'));
  });

  test('an answer about a team is not given again to one who has left it', async () => {
    const world = await team();
    const rewrite = (proposed: string, id?: string) =>
      callAs(world, 'ann', 'text.rewrite', { partition: 'team/desk', name: 'notes', base: '', proposed }, id);
    await rewrite('SECRET');
    expect((await rewrite('Other', 'id')).status).toBe(200);
    await world.workspace.teams.remove('desk', ['ann']);
    expect((await rewrite('Other', 'id')).status).toBe(404);
  });

  test('ids that are not well-formed text are still told apart', async () => {
    const world = await team();
    const ann = await rawReplica(world, 'ann');
    ann.say(
      ...['\ud800', '\ud801'].map((id, seq) => ({
        type: 'request' as const,
        seq,
        request: { id, name: 'text.replace', input: grow },
      })),
    );
    await until(() => ann.all('reply').length === 2);
    expect(await notesIn(world)).toBe('Tides!!');
  });
});

describe('all or nothing', () => {
  test.each([false, true])('ten creators make one workspace (ifMissing: %s)', async (ifMissing) => {
    const world = await startWorld();
    const answers = await Promise.all(
      Array.from({ length: 10 }, (_, n) =>
        post(world, 'workspace.create', { name: 'job', ifMissing, members: [{ name: `m${n}` }] }),
      ),
    );
    const winners = answers.filter(({ body }) => body.created);
    expect(winners).toHaveLength(1);
    expect(answers.filter(({ status }) => status === 409)).toHaveLength(ifMissing ? 0 : 9);
    expect(await world.workspace.members.list()).toMatchObject([{ name: winners[0]?.body.tokens[0].member }]);
  });

  test('a handler that throws part of the way leaves nothing, in memory or on disk', async () => {
    const world = await team({ limits: { partitionBytes: 3000 } });
    const before = await revisionOf(world);
    const markdown = `# Tides\n\n## Intro\n\n${'word '.repeat(1000)}\n`;
    await expect(world.workspace.importMarkdown(markdown)).rejects.toMatchObject({ code: 'too_large' });
    expect(await revisionOf(world)).toBe(before);
    await world.workspace.importMarkdown('# Boats\n\n## Hulls\n\nWood.\n');
    await world.restart();
    expect(await world.workspace.exportMarkdown()).toBe('# Boats\n\n## Hulls\n\nWood.\n');
  });
});

describe('HTTP errors', () => {
  const job = 'workspaces/job/member.list';

  test('each has its status and code, and nothing changes', async () => {
    const world = await team({ limits: { frameBytes: 1000, adminBodyBytes: 30_000 } });
    const ann = world.tokens.ann;
    const before = await revisionOf(world);
    const cases: [number, string, string, unknown, Parameters<typeof post>[3]?][] = [
      [401, 'unauthorized', job, {}, { secret: '' }],
      [401, 'unauthorized', job, {}, { secret: 'wrong' }],
      [401, 'unauthorized', job, {}, { secret: `cos_${'0'.repeat(48)}_job` }],
      [403, 'forbidden', 'workspace.list', {}, { secret: ann }],
      [404, 'not_found', 'workspaces/none/member.list', {}],
      [404, 'not_found', 'workspaces/job/constructor', {}],
      [404, 'not_found', 'workspaces/job/workspace.delete', { name: 'job' }, { secret: ann }],
      [404, 'not_found', 'no/such/path', {}],
      [400, 'invalid_input', 'workspaces/%E0%A4/member.list', {}],
      [400, 'malformed', job, Buffer.from('{')],
      [400, 'malformed', job, Uint8Array.of(0x22, 0xff, 0x22)],
      [400, 'invalid_input', job, null],
      [400, 'invalid_input', job, { unknown: 1 }],
      [413, 'too_large', job, Buffer.from('['.repeat(14_000) + ']'.repeat(14_000))],
      [400, 'invalid_input', 'workspaces/job/text.replace', { ...grow, replacement: '\ud800' }],
      [400, 'invalid_input', job, {}, { id: 'x'.repeat(256) }],
      [413, 'too_large', job, 'x'.repeat(2000), { secret: ann }],
      [413, 'too_large', job, 'x'.repeat(30_000)],
    ];
    for (const [status, code, ...call] of cases) {
      expect(await post(world, ...call), `${call[0]} ${code}`).toMatchObject({
        status,
        body: { status, code, retryable: false },
      });
    }
    expect([await revisionOf(world), world.logs]).toEqual([before, []]);
  });

  test('a body with no stated length is refused once it passes the limit', async () => {
    const world = await team({ limits: { frameBytes: 1000 } });
    const upload = request(`${world.url}/v1/${job}`, {
      method: 'POST',
      headers: { authorization: `Bearer ${world.tokens.ann}` },
    });
    upload.write('x'.repeat(2000));
    const [response] = await once(upload, 'response');
    upload.destroy();
    expect(response.statusCode).toBe(413);
  });

  test("a caller that hangs up in the middle of its body is not the server's trouble", async () => {
    const world = await team();
    const headers = { authorization: `Bearer ${ADMIN_KEY}`, expect: '100-continue' };
    const upload = request(`${world.url}/v1/${job}`, { method: 'POST', headers }).on('error', () => {});
    upload.write('{');
    await once(upload, 'continue');
    upload.destroy();
    await revisionOf(world);
    await world.stop();
    expect(world.logs).toEqual([]);
  });
});
