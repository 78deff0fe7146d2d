import { z } from 'zod';
import { type Admin, connect, type Replica } from '../../index.js';
import type { Brief } from '../skills/skills.js';
import { type Source, Sources } from '../sources/sources.js';
import { AGENTS, PLANNER } from './roster.js';

/** An article to write. `sources` is a folder's path, or `null` for the project's own docs, wherever they are. */
export type Assignment = { workspace: string; topic: string; sources: string | null };

const WORKSPACE_NAME = /^demo-([1-9]\d{0,8})$/i;
const sourcesSchema = z.string().nullable();
const briefSchema = z
  .object({ audience: z.string(), length: z.number().positive(), tone: z.string() })
  .partial()
  .catch({});

const numberOf = (workspace: string): number => Number(WORKSPACE_NAME.exec(workspace)?.[1] ?? 0);

/** People may edit the value `brief`, so each task reads it anew. */
export const briefOf = (me: Replica): Brief => briefSchema.parse(me.shared.value('brief').get());

/** Connects an agent with a new token. Its earlier ones are revoked. */
export async function join(url: string, admin: Admin, workspace: string, member: string): Promise<Replica> {
  const { tokens } = admin.workspace(workspace);
  for (const { id } of await tokens.list(member)) await tokens.revoke(id);
  return connect({ url, workspace, token: (await tokens.create(member)).token, timeoutMs: 30_000 });
}

/** The demo's workspaces, newest first. One that only has such a name is left out. */
export async function* assignments(admin: Admin): AsyncIterable<Assignment & { complete: boolean }> {
  const names = (await admin.listWorkspaces()).map(({ name }) => name).filter(numberOf);
  for (const workspace of names.sort((a, b) => numberOf(b) - numberOf(a))) {
    const { members, call } = admin.workspace(workspace);
    const present = (await members.list()).map(({ name }) => name);
    if (!AGENTS.every((name) => present.includes(name))) continue;
    const { topic, status } = await call('article.get', {});
    const sources = sourcesSchema.safeParse((await call('value.get', { name: 'sources' })).value).data;
    if (topic !== undefined && sources !== undefined)
      yield { workspace, topic, sources, complete: status === 'complete' };
  }
}

type Order = Omit<Assignment, 'workspace'> & {
  files: readonly Source[];
  brief?: Brief;
  signal?: AbortSignal;
  /** Hears why the sources cannot be searched by meaning yet. */
  onWait?: (warning: string) => void;
};

/**
 * Creates a workspace with the team and the sources in it. Its number is above those in use and those in `taken`. If
 * the sources do not cover the topic, it rejects and leaves no workspace.
 */
export async function assign(url: string, admin: Admin, order: Order, taken: readonly string[] = []): Promise<string> {
  const { topic, sources, brief = {} } = order;
  const names = [...taken, ...(await admin.listWorkspaces()).map(({ name }) => name)];
  const workspace = `demo-${Math.max(0, ...names.map(numberOf)) + 1}`;
  const values = { sources, brief: JSON.parse(JSON.stringify(brief)) };
  await admin.createWorkspace(workspace, { topic, members: AGENTS, state: { values } });
  try {
    await prepare(url, admin, workspace, order);
  } catch (error) {
    await admin.deleteWorkspace(workspace);
    throw error;
  }
  return workspace;
}

/** Adds the sources that a workspace lacks, and what is given of the brief. Rejects if there is nothing to plan from. */
export async function prepare(url: string, admin: Admin, workspace: string, order: Order): Promise<void> {
  const { files, brief, signal, onWait } = order;
  const me = await join(url, admin, workspace, PLANNER);
  try {
    const given = Object.entries(brief ?? {}).filter(
      ([name, value]) => value !== undefined && value !== Reflect.get(briefOf(me), name),
    );
    if (given.length > 0) me.shared.value('brief').set({ ...briefOf(me), ...Object.fromEntries(given) });
    const sources = new Sources(me);
    await sources.store(files);
    if (me.article.status === 'initialized') await sources.onTopic(me.article.topic ?? '', signal, onWait);
  } finally {
    await me.close();
  }
}
