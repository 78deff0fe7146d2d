import { createReadStream, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { fileOf, fileUrl, hashOf, isStored, MiB, openUpload } from '../../../support/files.js';
import { onSqlite } from '../../../support/postgres.js';
import { scratchFolder, settle, startWorld, workspaceWith } from '../../../support/world.js';

const code = (wanted: string, message?: RegExp) => ({
  code: wanted,
  ...(message && { message: expect.stringMatching(message) }),
});

test('a file is listed for everyone, and its bytes go only to a replica that asks', async () => {
  const { world, ann } = await workspaceWith('ann');
  const { token } = await world.workspace.members.add('bob');
  const { replica: bob, relay } = await world.joinThroughRelay('bob', { token });
  const bytes = fileOf('screenshot', MiB + 7);

  const stored = await ann.shared.documents.upload('shots/error.png', bytes, { type: 'image/png' });
  expect(stored).toMatchObject({ path: 'shots/error.png', hash: hashOf(bytes), bytes: MiB + 7, type: 'image/png' });
  const listed = [{ path: 'shots/error.png', bytes: MiB + 7, binary: true }];
  expect(ann.shared.documents.list()).toEqual(listed);
  await settle(ann, bob);
  expect(bob.shared.documents.list()).toEqual(listed);
  expect(relay.heard()).not.toContain('<screenshot>');

  await world.restart();
  expect(hashOf(await bob.shared.documents.download('shots/error.png'))).toBe(stored.hash);
  expect(relay.heard()).toContain('<screenshot>');
});

test('bytes, a Blob and any stream upload alike, for a replica and for the admin', async () => {
  const { world, ann } = await workspaceWith('ann');
  const bytes = fileOf('alike', 700_000);
  const file = join(scratchFolder(), 'alike');
  writeFileSync(file, bytes);
  const forms = {
    view: () => Buffer.concat([Buffer.of(1), bytes]).subarray(1),
    buffer: () => bytes.slice().buffer,
    blob: () => new Blob([bytes]),
    web: () => new Blob([bytes]).stream(),
    node: () => createReadStream(file),
  };
  for (const documents of [ann.shared.documents, world.workspace.documents]) {
    for (const [name, make] of Object.entries(forms))
      expect((await documents.upload(`${name}.bin`, make())).hash, name).toBe(hashOf(bytes));
    expect(hashOf(await new Response(await documents.downloadStream('web.bin')).bytes())).toBe(hashOf(bytes));
    await documents.upload('empty', new Uint8Array());
    expect(await documents.download('empty')).toEqual(new Uint8Array());
  }
  await world.workspace.documents.upload('mine.bin', fileOf('mine'), { partition: 'private/ann' });
  expect(await ann.private.documents.download('mine.bin')).toEqual(fileOf('mine'));
});

test("a file's type is the one given, or its Blob's, or fits its extension", async () => {
  const { ann } = await workspaceWith('ann');
  const { documents } = ann.shared;
  const stored = [
    await documents.upload('a.png', new Blob(['x'], { type: 'image/gif' }), { type: 'image/webp' }),
    await documents.upload('b.png', new Blob(['x'], { type: 'image/gif' })),
    await documents.upload('c & d #1+%.PNG', fileOf('c')),
    await documents.upload('ünknown 😀', fileOf('d')),
  ];
  expect(stored.map(({ type }) => type)).toEqual(['image/webp', 'image/gif', 'image/png', 'application/octet-stream']);
  expect(await documents.download('c & d #1+%.PNG')).toEqual(fileOf('c'));
  expect(await documents.download('ünknown 😀')).toEqual(fileOf('d'));
});

test('a transfer keeps its place among the writes before it, and a text downloads as UTF-8', async () => {
  const { ann } = await workspaceWith('ann');
  ann.shared.document('plan.md').append('Tschüss');
  expect(new TextDecoder().decode(await ann.shared.documents.download('plan.md'))).toBe('Tschüss');
  void ann.shared.documents.rename('plan.md', 'old.md');
  await ann.shared.documents.upload('plan.md', fileOf('plan'));
  expect(ann.shared.documents.list().map(({ binary }) => binary)).toEqual([false, true]);
});

test('equal bytes are stored once, whatever the path, partition or workspace', async () => {
  onSqlite();
  const { world, ann } = await workspaceWith('ann');
  const bytes = fileOf('once', 4 * MiB);
  await ann.shared.documents.upload('a.bin', bytes);
  await ann.private.documents.upload('b.bin', bytes);
  await ann.private.documents.copy('a.bin', 'c.bin', { from: ann.shared });
  await world.admin.createWorkspace('other');
  await world.admin.workspace('other').documents.upload('d.bin', bytes);
  await world.admin.forkWorkspace('job', 'fork');
  await world.stop();
  expect(statSync(join(world.data, 'coslate.db')).size).toBeLessThan(6 * MiB);
});

test('a hash gives nothing without the bytes, and no answer tells whether they are stored', async () => {
  const { world, ann, eve } = await workspaceWith('ann', 'eve');
  const { hash: real } = await ann.private.documents.upload('secret.bin', fileOf('secret'));
  const attempts = async (hash: string) => {
    eve.shared.map('@documents/files').set('stolen.bin//~b1', { hash, bytes: 2000, type: 'image/png' });
    const all = await Promise.allSettled([
      eve.shared.documents.download('stolen.bin'),
      eve.shared.documents.download('stolen.bin', { hash }),
      eve.private.documents.download('x', { hash }),
      eve.private.documents.copy('stolen.bin', 'mine.bin', { from: 'shared' }),
      eve.private.documents.copy('secret.bin', 'mine.bin', { from: 'private/ann' }),
      eve.call('document.upload', { path: 'mine.bin', hash }),
      eve.call('document.download', { partition: 'private/ann', hash }),
    ]);
    return all.map(({ reason }) => `${reason?.code} ${reason?.message}`);
  };
  const [missing, stored] = [await attempts(hashOf(fileOf('never stored'))), await attempts(real)];
  expect(stored).toEqual(missing);
  for (const answer of stored) expect(answer).toMatch(/^not_found/);

  const { files } = await world.workspace.snapshot({ private: false, history: true });
  expect([...files.values()].some((bytes) => Buffer.from(bytes).includes('<secret>'))).toBe(false);
  await world.admin.forkWorkspace('job', 'fork', { private: false });
  await expect(world.admin.workspace('fork').documents.download('stolen.bin')).rejects.toMatchObject(code('not_found'));
});

test('only those who may write a partition upload to it, and a copy outlives its original', async () => {
  const world = await startWorld();
  await world.create(['ann', 'viewer', 'commenter'], { teams: { inner: ['ann', 'viewer'] } });
  const [ann, viewer] = [await world.join('ann'), await world.join('viewer')];
  for (const me of [viewer, await world.join('commenter')])
    await expect(me.shared.documents.upload('a.bin', fileOf('refused'))).rejects.toMatchObject(code('forbidden'));
  await expect(ann.ledger.documents.upload('a.bin', fileOf('refused'))).rejects.toMatchObject(code('forbidden'));
  expect(isStored(world, 'refused')).toBe(false);

  await ann.team('inner').documents.upload('chart.png', fileOf('chart'));
  await viewer.private.documents.copy('chart.png', 'kept.png', { from: 'team/inner' });
  await world.workspace.teams.remove('inner', ['viewer']);
  const asked = await fetch(fileUrl(world.url, { path: 'chart.png', partition: 'team/inner' }), {
    headers: { authorization: `Bearer ${world.tokens.viewer}` },
  });
  expect(asked.status).toBe(404);
  await world.workspace.teams.delete('inner');
  expect(await viewer.private.documents.download('kept.png')).toEqual(fileOf('chart'));
});

test('a conditional upload never replaces a version that its sender has not seen', async () => {
  const { world, ann, bob } = await workspaceWith('ann', 'bob');
  const first = await ann.shared.documents.upload('logo.png', fileOf('first'), { replaces: null });
  const racing = await Promise.allSettled(
    [ann, bob].map((me) => me.shared.documents.upload('logo.png', fileOf(me.member.name), { replaces: first.hash })),
  );
  const [winner, loser] = racing[0].status === 'fulfilled' ? ['ann', 'bob'] : ['bob', 'ann'];
  const details = { path: 'logo.png', hash: hashOf(fileOf(winner)) };
  expect(racing.flatMap(({ reason }) => reason ?? [])).toMatchObject([{ code: 'changed', details }]);
  expect([await ann.shared.documents.download('logo.png'), isStored(world, loser)]).toEqual([fileOf(winner), false]);

  const upload = (replaces: string | null) => bob.shared.documents.upload('logo.png', fileOf('late'), { replaces });
  await expect(upload(null)).rejects.toMatchObject(code('changed', /was created/));
  await ann.shared.documents.delete('logo.png');
  await expect(upload(details.hash)).rejects.toMatchObject(code('changed', /was deleted/));
});

test('an upload takes effect once for an id, and not after its claim is lost', async () => {
  const { ann } = await workspaceWith('ann');
  const { documents } = ann.shared;
  const first = await documents.upload('a.bin', fileOf('one'), { id: 'same', replaces: null });
  await documents.upload('a.bin', fileOf('two'));
  expect(await documents.upload('a.bin', fileOf('one'), { id: 'same', replaces: null })).toEqual(first);
  await expect(documents.upload('a.bin', fileOf('other'), { id: 'same' })).rejects.toMatchObject(code('id_reused'));

  const claim = await ann.claim('job');
  await claim.release();
  await expect(documents.upload('a.bin', fileOf('late'), { claim })).rejects.toMatchObject(code('claim_lost'));
  expect(await documents.download('a.bin')).toEqual(fileOf('two'));
});

test('bad input is refused with its cause', async () => {
  const { world, ann } = await workspaceWith('ann');
  const { documents } = ann.shared;
  await documents.create('plan.md', 'Sail.');
  await documents.upload('a.png', fileOf('a'));
  const refusals: [() => Promise<unknown>, string, RegExp][] = [
    [() => documents.upload('../a.png', fileOf('bad')), 'invalid_input', /not a valid path/],
    [() => documents.upload('A.png', fileOf('bad')), 'already_exists|invalid_input', /case/],
    [() => documents.upload('plan.md', fileOf('bad')), 'already_exists', /plan\.md/],
    [() => documents.upload('b.png', 'a string'), 'invalid_input', /Uint8Array, a Blob or a stream/],
    [() => documents.upload('b.png', Readable.from(['text'])), 'invalid_input', /no encoding/],
    [() => documents.upload('b.png', fileOf('bad'), { type: 'png\r\nx: y' }), 'invalid_input', /media type/],
    [() => documents.upload('b.png', fileOf('bad'), { replace: null }), 'invalid_input', /"replaces"/],
    [() => documents.download('none.png'), 'not_found', /no document "none\.png"/],
    [() => ann.call('text.append', { path: 'a.png', text: 'x' }), 'invalid_input', /binary file/],
  ];
  for (const [attempt, codes, message] of refusals)
    await expect(attempt()).rejects.toMatchObject(code(expect.stringMatching(codes), message));

  const headers = { authorization: `Bearer ${world.tokens.ann}` };
  const put = (query, more = {}) =>
    fetch(fileUrl(world.url, query), { method: 'PUT', body: fileOf('bad'), headers: { ...headers, ...more } });
  const answers = [
    await put({ path: 'b.png', partiton: 'private/ann' }),
    await put({}),
    await put({ path: 'b.png' }, { 'if-match': '*' }),
    await put({ path: 'b.png' }, { 'content-range': 'bytes 100-2099/2100' }),
    await put({ path: 'b.png' }, { 'content-encoding': 'gzip' }),
    await put({ path: 'b.png' }, { 'content-type': 'multipart/form-data; boundary=x' }),
    await put({ path: 'b.png' }, { authorization: 'Bearer wrong' }),
    await fetch(fileUrl(world.url, { path: 'a.png' }), { method: 'DELETE', headers }),
    await fetch(fileUrl(world.url, { path: 'a.png' })),
  ];
  expect(answers.map(({ status }) => status)).toEqual([400, 400, 400, 400, 415, 415, 401, 405, 401]);
  expect([documents.list().length, isStored(world, 'bad')]).toEqual([2, false]);
});

test('an upload that is cut, fails at its source or is too large leaves nothing', async () => {
  const world = await startWorld({ limits: { fileBytes: 2 * MiB } });
  await world.create(['ann']);
  const ann = await world.join('ann');
  const { revision } = await ann.call('workspace.head', {});

  for (const headers of [{ 'content-length': 2 * MiB }, {}]) {
    const cut = openUpload(world.url, world.tokens.ann, 'cut.bin', headers);
    await cut.send(fileOf('broken', 1.5 * MiB));
    cut.put.destroy();
  }
  async function* failing() {
    yield fileOf('broken', MiB);
    throw new Error('The disk went away.');
  }
  await expect(ann.shared.documents.upload('a.bin', failing())).rejects.toThrow('The disk went away.');
  const large = fileOf('broken', 2 * MiB + 1);
  for (const documents of [ann.shared.documents, world.workspace.documents])
    for (const content of [large, new Blob([large]).stream()])
      await expect(documents.upload('a.bin', content)).rejects.toMatchObject(code('too_large', /fileBytes/));

  await ann.shared.documents.upload('fits.bin', fileOf('fits', 2 * MiB));
  expect([ann.revision, isStored(world, 'broken'), isStored(world, 'fits')]).toEqual([revision + 1, false, true]);
  expect(world.logs.filter((line) => JSON.parse(line).level >= 40)).toEqual([]);
});

test("a partition's quota counts equal bytes once and history too, and a prune makes room", async () => {
  const world = await startWorld({ limits: { storedBytes: 5000 } });
  await world.create(['ann']);
  const ann = await world.join('ann');
  const { documents } = ann.shared;
  for (const path of ['a.bin', 'b.bin', 'c.bin']) await documents.upload(path, fileOf('same'));
  await documents.upload('d.bin', fileOf('old'));
  await documents.delete('d.bin');
  await world.restart();

  await expect(documents.upload('e.bin', fileOf('new'))).rejects.toMatchObject(code('too_large', /storedBytes/));
  expect(isStored(world, 'new')).toBe(false);
  await ann.private.documents.upload('e.bin', fileOf('new'));
  await expect(documents.copy('e.bin', 'e.bin', { from: ann.private })).rejects.toMatchObject(code('too_large'));
  await world.workspace.prune(ann.revision);
  await documents.copy('e.bin', 'e.bin', { from: ann.private });
  expect(await documents.download('e.bin')).toEqual(fileOf('new'));
});

test('a member who is over its rate is slowed, and its stream is not refused', async () => {
  const world = await startWorld({ limits: { bytesPerSecond: MiB } });
  await world.create(['ann']);
  const bytes = fileOf('slow', 1.2 * MiB - ((1.2 * MiB) % 1));
  const { documents } = (await world.join('ann')).shared;
  expect((await documents.upload('a.bin', new Blob([bytes]).stream())).hash).toBe(hashOf(bytes));
});

test.each([
  ['text/html', 'application/octet-stream'],
  ['IMAGE/SVG+XML', 'application/octet-stream'],
  ['image/png; x=y, text/html', 'image/png'],
  ['application/xhtml+xml', 'application/octet-stream'],
  ['text/javascript', 'application/octet-stream'],
  ['image/png\r\nset-cookie: a', 'application/octet-stream'],
  ['image/png', 'image/png'],
  ['text/plain', 'text/plain; charset=utf-8'],
  ['text/plain; charset="utf-16", text/html', 'text/plain; charset=utf-16'],
])('a file of type %j is served as %s, in a way that cannot run', async (type, served) => {
  const { world, ann } = await workspaceWith('ann');
  const path = "it's é.html";
  const { id, hash, bytes } = await ann.shared.documents.upload(path, new Blob(['<script>alert(1)</script>']));
  ann.shared.map('@documents/files').set(id, { hash, bytes, type });
  await ann.saved();
  const { headers } = await fetch(fileUrl(world.url, { path }), {
    headers: { authorization: `Bearer ${world.tokens.ann}` },
  });
  expect(Object.fromEntries(headers)).toMatchObject({
    'content-type': served,
    'content-disposition': "attachment; filename*=UTF-8''it%27s%20%C3%A9.html",
    'content-security-policy': "sandbox; default-src 'none'",
    'x-content-type-options': 'nosniff',
    etag: `"${hash}"`,
  });
});

test('a page of a listed origin may upload and download, and a download that is given up harms nothing', async () => {
  const origin = 'https://app.example.com';
  const world = await startWorld({ allowOrigins: [origin] });
  await world.create(['ann']);
  const { hash } = await world.workspace.documents.upload('a.bin', fileOf('a', 8 * MiB));
  const url = fileUrl(world.url, { path: 'a.bin' });
  const asked = await fetch(url, { method: 'OPTIONS', headers: { origin, 'access-control-request-method': 'PUT' } });
  expect(asked.headers.get('access-control-allow-methods')).toContain('PUT');

  const headers = { origin, authorization: `Bearer ${world.tokens.ann}` };
  await (await fetch(url, { headers })).body.cancel();
  const [head, whole] = [await fetch(url, { method: 'HEAD', headers }), await fetch(url, { headers })];
  expect(hashOf(await whole.bytes())).toBe(hash);
  for (const answer of [head, whole])
    expect(Object.fromEntries(answer.headers)).toMatchObject({
      'access-control-allow-origin': origin,
      'content-length': `${8 * MiB}`,
    });
  expect(world.logs.filter((line) => JSON.parse(line).level >= 40)).toEqual([]);
});
