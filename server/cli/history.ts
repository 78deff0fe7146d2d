import { once } from 'node:events';
import type { Command } from 'commander';
import type { AdminWorkspace } from '../../client/replica/admin.js';
import { CoslateError, quote } from '../../shared/protocol/errors.js';
import type { Point, Span } from '../../shared/protocol/operations/history.js';
import { type ClientFlags, clientCommand, openWorkspace } from './client.js';
import { formatDifference, LogWriter, type Shape } from './history-format.js';
import { print, printJson, printRows } from './output.js';
import { POINT_HELP, parsePoint } from './point.js';

/** How often `--follow` prints a run that may still be going on. */
const FLUSH_EVERY_MS = 1000;
const SUGGESTED_TEXTS = 20;

type Filter = { readonly partition?: string; readonly name?: string; readonly prefix?: string };
type BlameFlags = { readonly partition: string; readonly at?: Point };
type LogFlags = Filter & { since?: Point; until?: Point; member?: string; follow?: boolean };

const withFilters = (command: Command): Command =>
  command
    .option('--partition <name>', 'only this partition, such as shared or private/writer')
    .option('--name <name>', 'only the value, counter, list, map or text of this name')
    .option('--prefix <text>', 'only names that begin so, such as article/intro/')
    .option('--full', 'show long values and passages whole')
    .addHelpText('after', POINT_HELP);

async function printLog(workspace: AdminWorkspace, flags: LogFlags & ClientFlags & Shape): Promise<void> {
  const { data: _, json, full, ...query } = flags;
  const writer = new LogWriter({ full }, print);
  // Once a reader such as `head` has left, nobody wants the rest.
  const left = new AbortController();
  process.stdout.once('error', () => left.abort());
  const timer = query.follow ? setInterval(() => writer.flush(), FLUSH_EVERY_MS) : undefined;
  try {
    for await (const entry of workspace.history({ ...query, signal: left.signal })) {
      if (json) print(JSON.stringify(entry));
      else writer.add(entry);
      if (process.stdout.writableNeedDrain) await once(process.stdout, 'drain', { signal: left.signal });
    }
  } catch (error) {
    if (!left.signal.aborted) throw error;
  } finally {
    clearInterval(timer);
    writer.flush();
  }
}

async function printDiff(
  workspace: AdminWorkspace,
  from: Point,
  to: Point | undefined,
  { data: _, json, full, ...filter }: Filter & ClientFlags & Shape,
): Promise<void> {
  const diff = await workspace.call('history.diff', { ...filter, from, to });
  if (json) return printJson({ from: diff.from, to: diff.to, differences: diff.differences });
  const partitions = [
    ...new Set(diff.differences.flatMap(({ kind, partition }) => (kind === 'text' ? partition : []))),
  ];
  const old = partitions.length > 0 ? await workspace.at(diff.from.revision, { partitions }) : undefined;
  for (const difference of diff.differences) {
    const { kind, partition, name } = difference;
    print(
      formatDifference(difference, { full }, kind === 'text' ? old?.partition(partition).text(name).get() : undefined),
    );
  }
}

/** To the server a text that was never written is an empty one, which would hide a misspelt name. */
async function spansOf(
  workspace: AdminWorkspace,
  name: string,
  { partition, at }: BlameFlags,
): Promise<readonly Span[]> {
  const { spans } = await workspace.call('text.blame', { name, partition, at });
  if (spans.length > 0) return spans;
  const state =
    at === undefined
      ? await workspace.read(partition)
      : (await workspace.call('history.read', { at, partition })).state;
  const names = Object.keys(state.texts).filter((other) => state.texts[other]);
  const some = names.slice(0, SUGGESTED_TEXTS).map((other) => quote(other, 200));
  const remedy =
    names.length > 0 ? `There are: ${some.join(', ')}${names.length > some.length ? ', …' : '.'}` : 'It has none.';
  throw new CoslateError('not_found', `${quote(partition, 140)} has no text in ${quote(name, 200)}. ${remedy}`);
}

export function addHistoryCommands(program: Command): void {
  withFilters(
    clientCommand(program, 'log <workspace>', 'Show who changed what and when, oldest first.', { json: true })
      .option('--since <point>', 'only changes after this', parsePoint)
      .option('--until <point>', 'only changes up to this', parsePoint)
      .option('--member <name>', 'only changes by this member')
      .option('-f, --follow', 'go on with new changes as they come'),
  ).action(async (name: string, flags: LogFlags & ClientFlags) => printLog(await openWorkspace(name, flags), flags));

  withFilters(
    clientCommand(program, 'diff <workspace>', 'Show the net difference between two points.', { json: true })
      .argument('<from>', 'a point', parsePoint)
      .argument('[to]', 'a point (default: now)', parsePoint),
  ).action(async (name: string, from: Point, to: Point | undefined, flags: Filter & ClientFlags) =>
    printDiff(await openWorkspace(name, flags), from, to, flags),
  );

  clientCommand(program, 'blame <workspace> <text>', 'Show who wrote each part of a text.', { json: true })
    .option('--partition <name>', 'where the text is', 'shared')
    .option('--at <point>', 'as it was then', parsePoint)
    .addHelpText('after', POINT_HELP)
    .action(async (workspace: string, name: string, flags: ClientFlags & BlameFlags) => {
      const spans = await spansOf(await openWorkspace(workspace, flags), name, flags);
      printRows(spans, flags, {
        FROM: ({ from }) => from,
        AUTHOR: ({ author }) => author,
        TEXT: ({ text }) => JSON.stringify(text),
      });
    });
}
