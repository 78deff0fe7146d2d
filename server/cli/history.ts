import { once } from 'node:events';
import type { AdminWorkspace } from '../../client/admin.js';
import { CoslateError, quote } from '../../shared/base/errors.js';
import type { Point, Span } from '../../shared/protocol/operations/history.js';
import { POINT_HELP, parsePoint } from './arguments.js';
import { type CliCommand, type ClientFlags, jsonCommand } from './client.js';
import { formatDifference, LogWriter, type Shape } from './history-format.js';
import { print, printJson, printRows, whenReaderLeaves } from './output.js';

/** How often `--follow` prints a run that may still be going on. */
const FLUSH_EVERY_MS = 1000;
const SUGGESTED_TEXTS = 20;

type Filter = { readonly partition?: string; readonly name?: string; readonly prefix?: string; readonly path?: string };
type BlameFlags = { readonly partition: string; readonly at?: Point };
type LogFlags = Filter & { since?: Point; until?: Point; member?: string; follow?: boolean };

const withFilters = (command: CliCommand): CliCommand =>
  command
    .option('--partition <name>', 'only this partition, such as shared or private/writer')
    .option('--name <name>', 'only the value, counter, list, map or text of this name')
    .option('--prefix <text>', 'only names that begin so, such as article/intro/')
    .option('--path <path>', 'only this document, under all the paths that it has had')
    .option('--full', 'show long values and passages whole')
    .addHelpText('after', POINT_HELP);

async function printLog(workspace: AdminWorkspace, flags: LogFlags & ClientFlags & Shape): Promise<void> {
  const { data: _, json, full, ...query } = flags;
  const writer = new LogWriter({ full }, print);
  const signal = whenReaderLeaves();
  const timer = query.follow ? setInterval(() => writer.flush(), FLUSH_EVERY_MS) : undefined;
  try {
    for await (const entry of workspace.history({ ...query, signal })) {
      if (json) print(JSON.stringify(entry));
      else writer.add(entry);
      if (process.stdout.writableNeedDrain) await once(process.stdout, 'drain', { signal });
    }
  } catch (error) {
    if (!signal.aborted) throw error;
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
  const texts = diff.differences.filter(({ kind }) => kind === 'text');
  const partitions = [...new Set(texts.map(({ partition }) => partition))];
  const old = partitions.length > 0 ? await workspace.at(diff.from.revision, { partitions }) : undefined;
  for (const difference of diff.differences) {
    const { kind, partition, name } = difference;
    const oldText = kind === 'text' ? old?.partition(partition).text(name).get() : undefined;
    const line = formatDifference(difference, { full }, oldText);
    if (line) print(line);
  }
}

/** To the server a text that was never written is an empty one, which would hide a misspelt name. */
async function spansOf(workspace: AdminWorkspace, name: string, flags: BlameFlags): Promise<readonly Span[]> {
  const { partition, at } = flags;
  // A document's present path goes before a text's name, which may be the path that another document once had.
  const { id } = await workspace.call('document.get', { partition, path: name }).catch(() => ({ id: name }));
  const { spans } = await workspace.call('text.blame', { name: id, partition, at });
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

export function addHistoryCommands(program: CliCommand): void {
  withFilters(
    jsonCommand(program, 'log <workspace>', 'Show who changed what and when, oldest first.')
      .option('--since <point>', 'only changes after this', parsePoint)
      .option('--until <point>', 'only changes up to this', parsePoint)
      .option('--member <name>', 'only changes by this member')
      .option('-f, --follow', 'go on with new changes as they come'),
  ).inWorkspace(printLog);

  withFilters(
    jsonCommand(program, 'diff <workspace>', 'Show the net difference between two points.')
      .argument('<from>', 'a point', parsePoint)
      .argument('[to]', 'a point (default: now)', parsePoint),
  ).inWorkspace(printDiff);

  jsonCommand(program, 'blame <workspace> <text>', 'Show who wrote each part of a document or text.')
    .option('--partition <name>', 'where the text is', 'shared')
    .option('--at <point>', 'as it was then', parsePoint)
    .addHelpText('after', POINT_HELP)
    .inWorkspace(async (workspace, name: string, flags: ClientFlags & BlameFlags) => {
      printRows(await spansOf(workspace, name, flags), flags, {
        FROM: ({ from }) => from,
        AUTHOR: ({ author }) => author,
        TEXT: ({ text }) => JSON.stringify(text),
      });
    });
}
