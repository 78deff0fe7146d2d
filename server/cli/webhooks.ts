import type { EventFilter, FeedEvent, FeedEventType } from '../../shared/protocol/operations/feed.js';
import { collect, wholeNumber } from './arguments.js';
import { type CliCommand, type ClientFlags, clientCommand, jsonCommand, openAdmin } from './client.js';
import { formatTime, note, oneLine, print, printJson, printRows, whenReaderLeaves } from './output.js';

interface FilterFlags extends ClientFlags {
  /** The server refuses a type that it does not know, and lists those that it does. */
  readonly type?: FeedEventType[];
  readonly workspace?: string[];
  readonly prefix?: string;
}

const withFilters = (command: CliCommand): CliCommand =>
  command
    .option('--type <type>', 'only events of this type, such as task.ready; repeatable', collect)
    .option('--workspace <workspace>', 'only events of this workspace; repeatable', collect)
    .option('--prefix <text>', 'only events of workspaces whose names begin with this');

const filterOf = ({ type, workspace, prefix }: FilterFlags): EventFilter => ({
  types: type,
  workspaces: workspace,
  prefix,
});

function lineOf({ type, timestamp, data }: FeedEvent): string {
  const thing = data.path ?? data.section ?? data.task ?? data.name;
  const where = thing === undefined ? data.partition : `${data.partition}:${thing}`;
  return oneLine(
    [formatTime(Date.parse(timestamp)), data.workspace, data.revision, data.author, type, where].join('  '),
  );
}

export function addWebhookCommands(program: CliCommand): void {
  const webhooks = program.command('webhooks').description('Have events sent to your own services.');

  withFilters(jsonCommand(webhooks, 'create <url>', 'Create a webhook, and print its secret.')).action(
    async (url: string, flags: FilterFlags) => {
      const webhook = await (await openAdmin(flags)).webhooks.create(url, filterOf(flags));
      if (flags.json) return printJson(webhook);
      print(webhook.secret);
      note(`Created the webhook ${webhook.id}. Its secret is shown only this once.`);
    },
  );

  jsonCommand(webhooks, 'list', 'List the webhooks, and how their deliveries are going.').action(
    async (flags: ClientFlags) =>
      printRows(await (await openAdmin(flags)).webhooks.list(), flags, {
        ID: ({ id }) => id,
        URL: ({ url }) => url,
        STATUS: ({ status }) => status,
        DELIVERED: ({ delivered }) => delivered,
        PENDING: ({ pending }) => pending,
        MISSED: ({ missed }) => missed,
        'LAST FAILURE': ({ lastFailure: last }) => (last ? `${formatTime(last.time)} ${last.reason}` : ''),
      }),
  );

  clientCommand(webhooks, 'delete <id>', 'Delete a webhook.').action(async (id: string, flags: ClientFlags) =>
    (await openAdmin(flags)).webhooks.delete(id),
  );

  withFilters(jsonCommand(program, 'feed', 'Print the events of all workspaces, the oldest first.'))
    .option('--cursor <cursor>', 'go on from an earlier run, or from "now" (default: the oldest event that is kept)')
    .option('--limit <count>', 'the most events in a page', wholeNumber(1), 100)
    .option('-f, --follow', 'keep printing pages as events come')
    .action(async (flags: FilterFlags & { cursor?: string; limit: number; follow?: boolean }) => {
      const { feed } = await openAdmin(flags);
      const wanted = { ...filterOf(flags), cursor: flags.cursor, limit: flags.limit };
      // `follow` would wait for a server that is not there.
      if (flags.follow) await feed.read({ ...wanted, limit: 1 });
      const pages = flags.follow ? feed.follow({ ...wanted, signal: whenReaderLeaves() }) : [await feed.read(wanted)];
      for await (const page of pages) {
        if (flags.json) print(JSON.stringify(page));
        else for (const event of page.events) print(lineOf(event));
        if (!flags.json && !flags.follow)
          note(`${page.more ? 'There are more. ' : ''}To go on, add: --cursor ${page.cursor}`);
      }
    });
}
