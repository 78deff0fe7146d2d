import { InvalidArgumentError } from 'commander';
import type { AdminWorkspace } from '../../client/admin.js';
import type { Json } from '../../shared/base/json.js';
import { collect, parseDuration, parseJson } from './arguments.js';
import { type CliCommand, type ClientFlags, jsonCommand } from './client.js';
import { counted, formatTime, print, printJson, printRows } from './output.js';

export type Metadata = Readonly<Record<string, Json>>;

interface NoteFlags extends ClientFlags {
  readonly partition?: string;
  readonly id?: string;
  readonly tag?: string[];
  readonly source?: string;
  readonly metadata?: Metadata;
  readonly ttl?: number;
  readonly supersedes?: string[];
  readonly expired?: true;
}

export function parseMetadata(text: string): Metadata {
  const { json } = parseJson(text);
  // The cast only leaves out arrays, which the check has refused.
  if (typeof json === 'object' && json !== null && !Array.isArray(json)) return json as Metadata;
  throw new InvalidArgumentError(`Give a JSON object, such as '{"user":"ann"}'.`);
}

async function add(workspace: AdminWorkspace, words: string[], flags: NoteFlags): Promise<void> {
  const { partition, id, tag: tags, source, metadata, supersedes, ttl } = flags;
  const note = { text: words.join(' '), id, tags, source, metadata, supersedes, expiresAt: ttl && Date.now() + ttl };
  const kept = await workspace.call('memory.remember', { partition, ...note });
  if (flags.json) printJson(kept);
  else print(kept.id);
}

async function list(workspace: AdminWorkspace, flags: NoteFlags): Promise<void> {
  const { notes } = await workspace.call('memory.list', { partition: flags.partition, limit: null });
  printRows(notes, flags, {
    ID: ({ id }) => id,
    WRITTEN: ({ time }) => formatTime(time),
    AUTHOR: ({ author }) => author,
    EXPIRES: ({ expiresAt }) => (expiresAt === undefined ? '' : formatTime(expiresAt)),
    'SUPERSEDED BY': ({ supersededBy }) => supersededBy ?? '',
    TEXT: ({ text }) => text,
  });
}

async function forget(workspace: AdminWorkspace, id: string | undefined, flags: NoteFlags): Promise<void> {
  const { partition, tag: tags, expired } = flags;
  const answer = await workspace.call('memory.forget', { partition, id, tags, expired });
  if (flags.json) printJson(answer);
  else print(`Forgot ${counted(answer.forgotten, 'note')}.`);
}

export function addNoteCommands(program: CliCommand): void {
  const notes = program.command('notes').description('Keep, list and forget the notes that recall finds.');
  const command = (usage: string, description: string): CliCommand =>
    jsonCommand(notes, usage, description).option(
      '--partition <name>',
      "where the notes are (default: shared, or with COSLATE_TOKEN the member's own)",
    );

  command('add <workspace> <text...>', 'Keep a note, and print its id.')
    .option('--id <id>', 'replace the note with this id')
    .option('--tag <tag>', 'a label; repeatable', collect)
    .option('--source <source>', 'where it came from')
    .option('--metadata <json>', 'a JSON object by which searches can filter', parseMetadata)
    .option('--ttl <duration>', 'how long until it expires, such as 7d', parseDuration)
    .option('--supersedes <id>', 'a note that this one corrects; repeatable', collect)
    .asMember(add);

  command('list <workspace>', 'List the notes that have not expired, oldest first.').asMember(list);

  command('forget <workspace> [id]', 'Remove a note, or those that a flag picks.')
    .option('--tag <tag>', 'those with all of these tags; repeatable', collect)
    .option('--expired', 'those that have expired')
    .asMember(forget);
}
