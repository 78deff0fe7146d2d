import { pause, type Runtime } from '../../shared/base/runtime.js';
import type { Page, Store, WorkspaceRow } from './store.js';

/** Reading this many takes a few milliseconds. */
const PAGE_LENGTH = 500;

/** Lists workspaces a page at a time, and lets other work run in between. */
export async function* everyWorkspace(
  store: Pick<Store, 'list'>,
  runtime: Runtime,
  { after, prefix }: Omit<Page, 'limit'> = {},
): AsyncGenerator<WorkspaceRow> {
  for (let last = after; ; await pause(runtime)) {
    const rows = await store.list({ after: last, prefix, limit: PAGE_LENGTH });
    yield* rows;
    if (rows.length < PAGE_LENGTH) return;
    last = rows.at(-1)?.name;
  }
}
