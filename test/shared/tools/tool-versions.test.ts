import { describe, expect, test } from 'vitest';
import { createAdmin } from '../../../client/index.js';
import { parametersOf, Toolbox } from '../../../shared/tools/toolbox.js';
import { mcpAs } from '../../support/mcp.js';
import { toolsOf } from '../../support/tools.js';
import { workspaceWith } from '../../support/world.js';

const lines = (count: number) =>
  Array.from(
    { length: count },
    (_, n) => `Entry ${n} records that the tide stood at ${n * 7} cm by the old pier.\n`,
  ).join('');

/** A person's text, and an agent's tools with the least budget. */
async function withText(content: string, name = 't') {
  const { world, human } = await workspaceWith('human', 'agent');
  const text = human.shared.text(name);
  text.append(content);
  await human.saved();
  const now = async () => {
    await human.refresh();
    return text.get();
  };
  const append = async (more: string) => {
    await human.refresh();
    text.append(more);
    await human.saved();
  };
  return { world, human, now, append, ...toolsOf(world, 'agent', 4000) };
}

/** The lines of the entries that a context quotes. */
const entriesIn = (context: string) => context.match(/(?<=^> )Entry .*\n/gm)?.join('') ?? '';

const READ_IT = { code: 'invalid_input', message: expect.stringMatching(/Call "read" with \{"kind":"(text|draft)"/) };

test('models are told of "version" alone', () => {
  for (const tool of ['rewrite', 'transition'] as const) {
    const fields = Object.keys(parametersOf(tool).properties);
    expect(fields).toContain('version');
    expect(fields.filter((field) => /revision|readAllPages/.test(field))).toEqual([]);
  }
});

describe("another member's line", () => {
  test('stays, or the call is refused, with any version that any reply gave over MCP', async () => {
    const { world, now, append } = await withText('Tides rise.\n');
    const { use, attempt } = await mcpAs(world, 'agent');
    const replies = [await use('get_context'), await use('read', { kind: 'text', name: 't' })];
    await append('Gulls cry.\n');
    replies.push(
      await use('claim', { action: 'take', name: 't' }),
      await use('changes', { since: 1 }),
      await use('set', { name: 't', value: 'a value' }),
      await use('append', { name: 't', text: 'Boats wait.\n' }),
      await use('read', { kind: 'text', name: 'other' }),
      await use('rewrite', { name: 't', version: replies[1].version, text: 'Tides turn.\n' }),
    );

    for (const { version, revision } of replies) {
      for (const given of [version, `${revision}`]) {
        await attempt('rewrite', { name: 't', version: given, text: 'Tides turn twice.\n' });
        expect(await now()).toContain('Gulls cry.');
      }
    }
  });

  test("stays through a chain of rewrites, each with the last reply's version", async () => {
    const { use, now, append } = await withText('Tides rise.\n');
    const read = await use('read', { kind: 'text', name: 't' });
    const first = await use('rewrite', { name: 't', version: read.version, text: 'Tides fall.\n' });
    expect(first).toMatchObject({ merged: false, removed: [{ author: 'human', words: 1 }], conflicts: [] });
    await append('Gulls cry.\n');

    const second = await use('rewrite', { name: 't', version: first.version, text: 'Tides turn.\n' });
    expect(second).toMatchObject({ merged: true, removed: [], note: expect.stringContaining('Read it to see') });
    await use('rewrite', { name: 't', version: second.version, text: 'Tides stop.\nBoats wait.\n' });

    expect(await now()).toBe('Tides stop.\nBoats wait.\nGulls cry.\n');
  });

  test("stays when a merge put it inside the model's text, which must then be read again", async () => {
    const { human, use, now } = await withText('Tides rise.\nBoats wait.\n');
    const { version } = await use('read', { kind: 'text', name: 't' });
    await human.shared.text('t').replace('Boats', 'Gulls cry.\nBoats');

    const merged = await use('rewrite', { name: 't', version, text: 'Tides fall.\nBoats wait.\n' });
    const next = await use('rewrite', { name: 't', version: merged.version, text: 'Tides turn.\nBoats wait.\n' });

    expect([merged.merged, merged.version]).toEqual([true, undefined]);
    expect(next.error).toMatchObject(READ_IT);
    expect(await now()).toBe('Tides fall.\nGulls cry.\nBoats wait.\n');
  });

  test('stays when it is typed between the pages of a section', async () => {
    const { human, use } = await withText('');
    const intro = human.article.add('Intro');
    intro.draft.append('Tides rise. Boats wait.');
    for (const word of ['Shorter. ', 'Longer. ']) intro.feedback.add(word.repeat(300));
    await human.saved();

    const first = await use('read', { kind: 'section', section: 'intro' });
    await intro.draft.replace('rise', 'rise twice');
    const { version } = await use('read', { kind: 'section', section: 'intro', cursor: first.cursor });
    await use('rewrite', { section: 'intro', version, text: 'Tides rise. Boats leave.' });

    await human.refresh();
    expect([version, intro.draft.get()]).toEqual([first.version, 'Tides rise twice. Boats leave.']);
  });
});

describe('what was not shown', () => {
  test('stays when get_context cut the text', async () => {
    const { use, now } = await withText(lines(111));
    const { context, version } = await use('get_context', {});
    const shown = entriesIn(context);
    expect(shown.length).toBeGreaterThan(1000);
    expect(shown.length).toBeLessThan(lines(111).length);

    const marked = await use('rewrite', { name: 't', version, text: `${shown}[…cut short]` });
    expect(marked.error.message).toMatch(/holds the mark/);
    const reply = await use('rewrite', { name: 't', version, text: shown.replaceAll('pier', 'quay').trimEnd() });

    expect(reply).toMatchObject({ conflicts: [], note: expect.stringContaining('only the beginning') });
    expect(await now()).toBe(shown.replaceAll('pier', 'quay') + lines(111).slice(shown.length));
    await use('rewrite', { name: 't', version: reply.version, text: 'In short, it rose.' });
    expect(await now()).toBe(`In short, it rose.\n${lines(111).slice(shown.length)}`);
  });

  test('stays when get_context left the text out, while one version serves the texts that it shows', async () => {
    const { human, use } = await withText('');
    const names = Array.from({ length: 10 }, (_, n) => `text-${n}`);
    for (const name of names) human.shared.text(name).append(`${name}\n${lines(10)}`);
    await human.saved();
    const { version, omitted } = await use('get_context', {});
    const missing = names.filter((name) =>
      omitted.some((one: { name: string; reason: string }) => one.name === `shared:${name}` && one.reason === 'budget'),
    );
    expect(missing.length).toBeGreaterThan(0);

    for (const name of missing)
      expect((await use('rewrite', { name, version, text: 'New.' })).error).toMatchObject(READ_IT);
    for (const name of names.slice(0, 2)) await use('rewrite', { name, version, text: 'New.' });

    await human.refresh();
    expect(names.filter((name) => human.shared.text(name).get() === 'New.')).toEqual(names.slice(0, 2));
  });

  test('stays when the text was never read, while a new or empty one needs no reading', async () => {
    const { human, use, now } = await withText('Tides rise.');
    await use('outline', { action: 'add', title: 'Intro' });

    expect((await use('rewrite', { name: 't', text: 'Mine.', version: '' })).error).toMatchObject(READ_IT);
    const { version } = await use('rewrite', { name: 'fresh', text: 'Mine.' });
    await use('rewrite', { name: 'fresh', version, text: 'All mine.' });
    await use('rewrite', { section: 'intro', text: 'A draft.', version: null });

    expect(await now()).toBe('Tides rise.');
    expect([human.shared.text('fresh').get(), human.article.section('intro').draft.get()]).toEqual([
      'All mine.',
      'A draft.',
    ]);
  });

  test('shrinks with each page, and others may write meanwhile', async () => {
    const { use, now, append } = await withText(lines(200));
    const first = await use('read', { kind: 'text', name: 't' });
    await append('Gulls cry.\n');
    const second = await use('read', { kind: 'text', name: 't', cursor: first.cursor });
    const shown = first.text + second.text;
    expect([second.version.length < 25, shown.endsWith('pier.\n')]).toEqual([true, true]);

    await use('rewrite', { name: 't', version: second.version, text: shown.replaceAll('pier', 'quay') });

    expect(await now()).toBe(`${shown.replaceAll('pier', 'quay')}${lines(200).slice(shown.length)}Gulls cry.\n`);
  });

  test('is not lost with the earlier pages when only the page in hand is sent back', async () => {
    const whole = lines(200);
    const { use, now } = await withText(whole);
    const first = await use('read', { kind: 'text', name: 't' });
    const second = await use('read', { kind: 'text', name: 't', cursor: first.cursor });
    const { text, version } = await use('read', { kind: 'text', name: 't', cursor: second.cursor });
    const edited = text.replace('pier', 'quay');

    for (const sent of [text, edited, second.text + edited, first.text + edited]) {
      const { error } = await use('rewrite', { name: 't', version, text: sent });
      expect(error.message).toMatch(/leaves out an earlier one.*Send all those pages.*on purpose/);
    }
    expect(await now()).toBe(whole);

    await use('rewrite', { name: 't', version, text: edited, readAllPages: true });
    expect(await now()).toBe(edited + whole.slice((first.text + second.text + text).length));
  });

  test('follows a rewrite that puts an earlier page in other words', async () => {
    const { use, now } = await withText(lines(200));
    const first = await use('read', { kind: 'text', name: 't' });
    const { text, version } = await use('read', { kind: 'text', name: 't', cursor: first.cursor });
    const reworded = first.text.replace(/Entry (\d+).* (\d+) cm.*/g, 'Measurement $1: water level $2 centimetres.');
    await use('rewrite', { name: 't', version, text: reworded + text });
    expect(await now()).toBe(reworded + lines(200).slice(first.text.length));
  });

  test('is nothing after the last page', async () => {
    const { use, readAll, now } = await withText(`潮が満ちる。😀${'船が待つ。'.repeat(600)}`);
    const { version } = await readAll({ kind: 'text', name: 't' });
    await use('rewrite', { name: 't', version, text: 'Short.' });
    expect(await now()).toBe('Short.');
  });

  test.each([
    ['all of it', lines(111), (_shown: string, whole: string) => whole],
    ['one line of it', lines(111), (shown: string) => `${lines(111).split('\n')[100]}\n${shown}`],
    ['lines that are all alike', 'Tides rise. '.repeat(600), (_shown: string, whole: string) => whole],
    [
      'a text with no breaks',
      Array.from({ length: 2000 }, (_, n) => n).join(''),
      (_shown: string, whole: string) => whole,
    ],
  ])('is not doubled by a rewrite that repeats %s', async (_name, whole, rewrite) => {
    const { use, now } = await withText(whole);
    const { text, version } = await use('read', { kind: 'text', name: 't' });

    const { error } = await use('rewrite', { name: 't', version, text: rewrite(text, whole) });

    expect(error.message).toMatch(/repeats some of the rest.*follow its "cursor"/);
    expect(await now()).toBe(whole);
  });

  test('keeps its heading, which may be renamed', async () => {
    const safe = '## Safe\n\nRice.\n\n';
    const whole = `${safe}## Never eat\n\n${lines(111)}`;
    const { use, now } = await withText(whole);
    const { text, version } = await use('read', { kind: 'text', name: 't' });

    for (const moved of [
      `${text.slice(safe.length)}\n${safe}`,
      `${text}\n## Also safe\n`,
      safe,
      `${text}\n\`\`\`\nopen`,
    ]) {
      expect((await use('rewrite', { name: 't', version, text: moved })).error.message).toMatch(/another heading/);
    }
    expect(await now()).toBe(whole);
    await use('rewrite', { name: 't', version, text: `# Food\n\n${text.replace('Never eat', 'Avoid')}` });
    expect(await now()).toBe(`# Food\n\n${whole.replace('Never eat', 'Avoid')}`);
  });

  test.each([
    ['a table of TOML', 'app.toml', '[web]\n', (n: number) => `key${n} = ${n}\n`, '[db]\n'],
    ['a list', 't', 'Never eat:\n', (n: number) => `- Berry ${n}\n`, '\nSafe:\n'],
    ['a fence', 't', '```\n', (n: number) => `print(${n})\n`, '```\n'],
  ])('stays inside %s', async (_kind, name, opening, line, other) => {
    const whole = opening + Array.from({ length: 500 }, (_, n) => line(n)).join('');
    const { use, now } = await withText(whole, name);
    const { text, version } = await use('read', { kind: 'text', name });

    expect((await use('rewrite', { name, version, text: text + other })).error.message).toMatch(/another block/);
    await use('rewrite', { name, version, text: text + line(9999) });

    expect(await now()).toBe(text + line(9999) + whole.slice(text.length));
  });

  test('stays inside its block of code', async () => {
    const whole = JSON.stringify(
      { web: Object.fromEntries(Array.from({ length: 400 }, (_, n) => [`key${n}`, n])) },
      null,
      2,
    );
    const { use, now } = await withText(whole, 'app.json');
    const { text, version } = await use('read', { kind: 'text', name: 'app.json' });

    const closed = await use('rewrite', { name: 'app.json', version, text: `${text}    "last": 0\n  }\n}` });
    expect(closed.error.message).toMatch(/inside another block/);
    await use('rewrite', { name: 'app.json', version, text: text.replace('"key0": 0', '"key0": 9') });

    expect(JSON.parse(await now()).web).toMatchObject({ key0: 9, key399: 399 });
  });
});

describe('a version', () => {
  test('is refused if it is made up, altered, a cursor, or of another text, partition or workspace', async () => {
    const { world, use, now } = await withText('Tides rise.');
    const { tokens } = await world.admin.createWorkspace('twin', {
      members: [{ name: 'agent' }],
      state: { texts: { t: 'Tides rise.' } },
    });
    const twin = new Toolbox(createAdmin({ url: world.url, adminKey: tokens.agent ?? '' }).workspace('twin').call);
    await use('append', { name: 'u', text: 'Tides rise.' });
    await use('append', { name: 't', partition: 'private', text: 'Tides rise.' });
    await use('append', { name: 'long', text: lines(111) });
    const { version } = await use('read', { kind: 'text', name: 't' });
    const altered = [...version].map((one, at) => version.slice(0, at) + (one === '1' ? 2 : 1) + version.slice(at + 1));

    for (const bad of [
      ...['latest', '3', '-', 'x'.repeat(10_000), version.slice(0, -1), `${version}-0`, ...altered],
      (await use('read', { kind: 'text', name: 'u' })).version,
      (await use('read', { kind: 'text', name: 't', partition: 'private' })).version,
      (await use('read', { kind: 'text', name: 'long' })).cursor,
      (await twin.run('read', { kind: 'text', name: 't' })).reply.version,
    ]) {
      expect((await use('rewrite', { name: 't', version: bad, text: 'Mine.' })).error, bad).toMatchObject(READ_IT);
    }
    expect(await now()).toBe('Tides rise.');
  });

  test.each(['pruned', 'purged'])('is refused once its history is %s, and so is a cursor', async (how) => {
    const { world, use, now, append } = await withText(lines(111));
    const { version, cursor } = await use('read', { kind: 'text', name: 't' });
    await append('Gulls cry.\n');
    const { revision } = await use('add', { kind: 'counter', name: 'n' });
    if (how === 'pruned') await world.workspace.call('history.prune', { before: revision });
    else await world.workspace.call('partition.purge', { partition: 'shared' });

    expect((await use('rewrite', { name: 't', version, text: 'Mine.' })).error).toMatchObject(READ_IT);
    expect((await use('read', { kind: 'text', name: 't', cursor })).error.code).toBe('changed');
    expect(await now()).toBe(`${lines(111)}Gulls cry.\n`);
  });

  test('is refused for a section that was removed and added again', async () => {
    const { use } = await withText('');
    await use('outline', { action: 'add', title: 'Intro' });
    const { version } = await use('rewrite', { section: 'intro', text: 'Tides rise.' });
    await use('outline', { action: 'remove', section: 'intro' });
    await use('outline', { action: 'add', title: 'Intro' });

    expect((await use('rewrite', { section: 'intro', version, text: 'Tides fall.' })).error).toMatchObject(READ_IT);
  });

  test('holds across a restart', async () => {
    const { world, use } = await withText('Tides rise.');
    const { version } = await use('read', { kind: 'text', name: 't' });
    await world.restart();
    await use('rewrite', { name: 't', version, text: 'Tides fall.' });
    expect((await world.workspace.read()).texts.t).toBe('Tides fall.');
  });

  test("cannot be stretched by another text's cursor or a made-up one", async () => {
    const { use } = await withText(lines(111));
    await use('append', { name: 'u', text: lines(111) });
    const other = await use('read', { kind: 'text', name: 'u' });

    for (const cursor of [other.cursor, other.version, `${other.revision}-7000`])
      expect((await use('read', { kind: 'text', name: 't', cursor })).error.message).toMatch(/not from this reading/);
  });
});

test('an approval needs a version that showed the whole draft as it is', async () => {
  const { human, use, readAll } = await withText('Another text.');
  const intro = human.article.add('Intro');
  intro.draft.append(lines(111));
  for (const event of ['research', 'draft', 'submit'] as const) await intro.send(event);
  const section = 'intro';
  const approve = (version?: string) => use('transition', { section, event: 'approve', version });

  for (const { version } of [
    await use('get_context', { section }),
    await use('read', { kind: 'section', section }),
    await use('read', { kind: 'draft', section }),
    await use('read', { kind: 'text', name: 't' }),
    await use('read', { kind: 'outline' }),
  ]) {
    expect((await approve(version)).error).toMatchObject(READ_IT);
  }
  const { version: old } = await readAll({ kind: 'draft', section });
  await intro.draft.replace('700 cm', '900 cm');
  expect((await approve(old)).error.code).toBe('conflict');

  expect(await approve((await readAll({ kind: 'draft', section })).version)).toMatchObject({ to: 'complete' });
});
