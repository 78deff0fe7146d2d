import { setTimeout as sleep } from 'node:timers/promises';
import { type Command, Option } from 'commander';
import type { Replica } from '../../client/replica.js';
import type { SyncEvent } from '../../client/sync/parts.js';
import { CoslateError, quote } from '../../shared/base/errors.js';
import { findAddress } from './address.js';
import { collect, DEFAULT_DATA, parsePath } from './arguments.js';
import { memberToken } from './member-token.js';
import { counted, note, oneLine, print } from './output.js';
import { STOP_SIGNALS } from './serve.js';

const RETRY_MS = 1000;

interface SyncFlags {
  readonly data: string;
  readonly partition: string;
  readonly once?: boolean;
  readonly include?: string[];
  readonly yes?: boolean;
  readonly restore?: boolean;
}

/** What was done goes to stdout, and what needs a look to stderr. */
function show(event: SyncEvent, once: boolean): void {
  if (event.kind === 'ready') print(`in sync: ${counted(event.files, 'file')}${once ? '' : '. Watching for changes.'}`);
  else if (event.kind === 'online') note('online: the server is back.');
  else if (event.kind === 'offline') note(`offline: ${event.message} Saves stay in the folder until it is back.`);
  else if ('message' in event) note(`${event.kind} ${event.path}: ${event.message}`);
  else print(oneLine(`${event.kind} ${event.path}${'to' in event ? ` -> ${event.to}` : ''}`));
  if (event.kind === 'failed' && once) process.exitCode = 1;
}

async function sync(workspace: string, folder: string, flags: SyncFlags): Promise<void> {
  const { token, workspace: own } = await memberToken(workspace);
  if (own !== workspace) {
    throw new CoslateError(
      'unauthorized',
      `COSLATE_TOKEN is for the workspace ${quote(own)}, not ${quote(workspace)}. Make one with "coslate token <workspace> <member>".`,
    );
  }
  const { partition, once = false, include } = flags;
  const stop = new AbortController();
  const { signal } = stop;
  for (const name of STOP_SIGNALS) process.once(name, () => stop.abort());
  const [{ connect }, { syncFolder }] = await Promise.all([
    import('../../client/connect.js'),
    import('../../client/sync/folder-sync.js'),
  ]);
  const report = (event: SyncEvent): void => show(event, once);
  const reach = async (): Promise<Replica> => {
    for (let isFirst = true; ; isFirst = false) {
      try {
        return await connect({ url: process.env.COSLATE_URL || findAddress(flags.data), workspace, token, signal });
      } catch (error) {
        if (once || !(error instanceof CoslateError && error.retryable)) throw error;
        if (isFirst) report({ kind: 'offline', message: error.message });
        await sleep(RETRY_MS, undefined, { signal });
      }
    }
  };
  const whenEmpty = flags.yes ? 'delete' : flags.restore ? 'restore' : 'stop';
  await syncFolder(reach, { folder, partition, once, include, whenEmpty, signal, report }).catch((error) => {
    if (!signal.aborted) throw error;
  });
  if (once && signal.aborted) throw new CoslateError('aborted', 'The sync was stopped before its end. Run it again.');
}

export function addSyncCommand(program: Command): void {
  program
    .command('sync')
    .description("Keep a folder and a partition's documents the same, as the member whose token is in COSLATE_TOKEN.")
    .argument('<workspace>')
    .argument('<folder>', 'it is created if it is missing', parsePath)
    .option('--partition <name>', 'shared, private or team/<name>', 'shared')
    .option('--once', 'end when both are the same, instead of following them')
    .option('--include <pattern>', 'also sync the hidden paths that match, such as .github; repeatable', collect)
    .option('--restore', 'write the files that are missing from the folder again, instead of deleting their documents')
    .addOption(new Option('-y, --yes', 'delete the documents even if every file is missing').conflicts('restore'))
    .option('--data <folder>', "where to find the server's address", parsePath, DEFAULT_DATA)
    .action(sync);
}
