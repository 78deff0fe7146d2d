import { z } from 'zod';
import { type Admin, connect } from '../index.js';
import { AGENTS, PLANNER } from './roster.js';

/** An article to write. `sources` is a folder's path, or `null` for the project's own docs, wherever they are. */
export type Assignment = { workspace: string; topic: string; sources: string | null };

const WORKSPACE_NAME = /^demo-([1-9]\d{0,8})$/i;
const SOURCES = 'sources';
const sourcesSchema = z.string().nullable();

const numberOf = (workspace: string): number => Number(WORKSPACE_NAME.exec(workspace)?.[1] ?? 0);

/** The demo's workspaces, newest first. One that only has such a name is left out. */
export async function* assignments(url: string, admin: Admin): AsyncIterable<Assignment & { complete: boolean }> {
  const names = (await admin.listWorkspaces()).map(({ name }) => name).filter(numberOf);
  for (const workspace of names.sort((a, b) => numberOf(b) - numberOf(a))) {
    const { members, tokens } = admin.workspace(workspace);
    const present = (await members.list()).map(({ name }) => name);
    if (!AGENTS.every((name) => present.includes(name))) continue;
    const { id, token } = await tokens.create(PLANNER);
    const me = await connect({ url, workspace, token, timeoutMs: 30_000 });
    const sources = sourcesSchema.safeParse(me.shared.value(SOURCES).get()).data;
    const { topic, status } = me.article;
    await me.close();
    await tokens.revoke(id);
    if (topic !== undefined && sources !== undefined)
      yield { workspace, topic, sources, complete: status === 'complete' };
  }
}

/** Creates a workspace with the team in it. Its number is above those in use and those in `taken`. */
export async function assign(
  admin: Admin,
  { topic, sources }: Omit<Assignment, 'workspace'>,
  taken: readonly string[] = [],
): Promise<Assignment> {
  const names = [...taken, ...(await admin.listWorkspaces()).map(({ name }) => name)];
  const workspace = `demo-${Math.max(0, ...names.map(numberOf)) + 1}`;
  await admin.createWorkspace(workspace, { topic, members: AGENTS, state: { values: { [SOURCES]: sources } } });
  return { workspace, topic, sources };
}
