import { existsSync } from 'node:fs';
import { readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import {
  type Assignment,
  assign,
  assignments,
  modelSkills,
  type Progress,
  prepare,
  ruleBasedSkills,
  type Skills,
  type Source,
  startTeam,
  titlesOf,
} from '../../client/demo/index.js';
import { type Admin, createAdmin, inviteLink } from '../../client/index.js';
import { CoslateError } from '../../shared/base/errors.js';
import { counted, note, print } from './output.js';
import { type RunningServer, type ServeFlags, startServer } from './serve.js';
import { writeSnapshot } from './snapshot.js';
import { readSources } from './sources.js';
import { isDataFolder } from './stored-data.js';

export interface DemoFlags extends ServeFlags {
  readonly topic?: string | undefined;
  readonly sources?: string | undefined;
  readonly encoding?: string | undefined;
  readonly model?: string | undefined;
  readonly baseUrl?: string | undefined;
  readonly audience?: string | undefined;
  readonly length?: number | undefined;
  readonly tone?: string | undefined;
  readonly approveOutline?: boolean | undefined;
  readonly budget?: number | undefined;
  readonly modelTimeout?: number | undefined;
  readonly once?: boolean | undefined;
  readonly pace?: number | undefined;
}

/** This file runs from dist/server/cli, in a clone and in an installed package alike. */
const OWN_DOCS = fileURLToPath(new URL('../../../docs', import.meta.url));
const OWN_README = fileURLToPath(new URL('../../../README.md', import.meta.url));
const OWN_TOPIC = 'How rewrites merge, and what conflicts';
const OPENAI_URL = 'https://api.openai.com/v1';
const PACE_MS = 60;
const GUEST = 'guest';

const articlesFolder = ({ data }: DemoFlags): string => resolve(data, 'articles');
const articleFile = (flags: DemoFlags, workspace: string): string =>
  join(articlesFolder(flags), workspace, 'article.md');

export async function runDemo(flags: DemoFlags): Promise<void> {
  // With no data there is nothing to resume, so a demo that is refused is refused before a folder is made for it.
  const plan = flags.database === undefined && !isDataFolder(flags.data) ? await makePlan(flags) : undefined;
  const isNewFolder = !existsSync(flags.data);
  const server = await startServer(flags);
  let begun: Begun | undefined;
  try {
    begun = await begin(server, flags, plan);
    await writeArticle(server, flags, begun);
  } catch (error) {
    if (begun || !server.signal.aborted) throw error;
    note('Stopped before the work began.');
    if (flags.once) process.exitCode = 130;
  } finally {
    await server.close();
    // Only the server's search can refuse a topic. A folder that was made for that alone goes, unless it holds a model.
    if (!begun && isNewFolder && !flags.embeddings) await rm(flags.data, { recursive: true, force: true });
  }
}

async function writeArticle(
  server: RunningServer,
  flags: DemoFlags,
  { workspace, files, skills }: Begun,
): Promise<void> {
  const { url, signal } = server;
  const admin = createAdmin(server);
  print(url);
  const link = flags.once
    ? undefined
    : `${inviteLink(url, workspace, await guestToken(admin, workspace))}&view=article`;
  if (link) note(`\nWatch and join in:\n\n  ${link}\n`);

  const paceMs = flags.pace ?? (flags.once ? 0 : PACE_MS);
  const { approveOutline } = flags;
  if (approveOutline) note(`Approve the outline on the board, or by its id in: coslate tasks list ${workspace}`);
  const team = await startTeam({
    ...{ url, admin, workspace, skills, files, approveOutline, paceMs, signal },
    onProgress: showProgress,
    onStuck(reason) {
      if (flags.once) throw new Error(reason);
      note(`Waiting for you. ${reason} The server stays on, and a failed task has Retry on the board.`);
    },
  });
  let article: string | undefined;
  try {
    article = await team.finished();
    const { inputTokens, outputTokens } = team.usage();
    const spent = inputTokens > 0 ? ` It took ${inputTokens} input and ${outputTokens} output tokens.` : '';
    note(`The article is finished.${spent}`);
    for (const path of await publish(admin, flags, workspace, article)) print(path);
    if (flags.once) return;
    note('The agents stay on to answer comments and to write sections that you add. Press Ctrl-C to stop.');
    note(`Join in: ${link}`);
    for (;;) {
      article = await team.finished(article);
      await publish(admin, flags, workspace, article);
    }
  } catch (error) {
    if (!signal.aborted) throw error;
    if (article !== undefined) return;
    note('Stopped before the article was finished. Run the demo again to resume it.');
    if (flags.once) process.exitCode = 130;
  } finally {
    await team.stop();
  }
}

/** The guest is an owner, so that it can try restoring, reverting and inviting. A resumed article has its guest already. */
async function guestToken(admin: Admin, name: string): Promise<string> {
  const { members, tokens } = admin.workspace(name);
  const known = (await members.list()).some((member) => member.name === GUEST);
  return (await (known ? tokens.create(GUEST) : members.add(GUEST, { role: 'owner', kind: 'human' }))).token;
}

interface Plan {
  /** Null for Coslate's own docs. */
  readonly folder: string | null;
  readonly files: readonly Source[];
  readonly topic: string;
  readonly skills: Skills;
  readonly unfinished?: Assignment | undefined;
}

type Begun = Plan & { readonly workspace: string };

/** Checks the sources and the model's settings. It stores nothing. */
async function makePlan(flags: DemoFlags, unfinished?: Assignment): Promise<Plan> {
  const folder = unfinished?.sources ?? (flags.sources === undefined ? null : resolve(flags.sources));
  const files = await (folder === null
    ? ownDocs()
    : readSources(folder, { warn: note, except: resolve(flags.data), encoding: flags.encoding }));
  const topic = unfinished?.topic ?? flags.topic ?? (folder === null ? OWN_TOPIC : titlesOf(files)[0]);
  return { folder, files, topic, skills: await openSkills(flags), unfinished };
}

/** Puts the sources and the brief into a workspace, which it makes unless there is one to resume. */
async function begin(server: RunningServer, flags: DemoFlags, planned?: Plan): Promise<Begun> {
  const { url, signal } = server;
  const admin = createAdmin(server);
  const plan = planned ?? (await makePlan(flags, await findUnfinished(admin, flags)));
  const { folder, files, topic, skills, unfinished } = plan;
  const { audience, length, tone } = flags;
  const onWait = (warning: string): void => note(`Waiting for the embedding model. ${warning}`);
  const order = { topic, sources: folder, files, brief: { audience, length, tone }, signal, onWait };
  // The folder of a deleted workspace keeps its article.
  const taken = await readdir(articlesFolder(flags)).catch(() => []);
  const workspace = unfinished?.workspace ?? (await assign(url, admin, order, taken));
  if (unfinished) await prepare(url, admin, workspace, order);
  note(`${unfinished ? 'Resuming' : 'Writing'} "${topic}" in the workspace ${workspace}.`);
  note(`Sources: ${counted(files.length, 'file')} in ${folder ?? OWN_DOCS}. Agents: ${skills.label}.`);
  return { ...plan, workspace };
}

/** The README is among them because it says what Coslate is, which an introduction needs. */
async function ownDocs(): Promise<Source[]> {
  const pages = await readSources(OWN_DOCS, { warn: note });
  return [
    { path: 'README.md', text: await readFile(OWN_README, 'utf8') },
    ...pages.map(({ path, text }) => ({ path: `docs/${path}`, text })),
  ];
}

/** The newest article that is not finished and written out, among those that agree with the flags that were given. */
async function findUnfinished(admin: Admin, flags: DemoFlags): Promise<Assignment | undefined> {
  for await (const assignment of assignments(admin)) {
    const { workspace, topic, sources, complete } = assignment;
    if (complete && existsSync(articleFile(flags, workspace))) continue;
    if (flags.topic !== undefined && flags.topic !== topic) continue;
    if (flags.sources === undefined ? existsSync(sources ?? OWN_DOCS) : resolve(flags.sources) === sources) {
      return assignment;
    }
  }
  return undefined;
}

async function openSkills({ model, budget, modelTimeout: timeoutMs, ...flags }: DemoFlags): Promise<Skills> {
  if (model === undefined) {
    const { baseUrl, audience, tone } = flags;
    const given = { 'base-url': baseUrl, audience, tone, budget, 'model-timeout': timeoutMs };
    const [flag] = Object.entries(given).find(([, value]) => value !== undefined) ?? [];
    if (flag === undefined) return ruleBasedSkills;
    throw new CoslateError('invalid_input', `--${flag} is for a model. Name one with --model.`);
  }
  const apiKey = process.env.OPENAI_API_KEY?.trim() || undefined;
  const baseUrl = flags.baseUrl ?? (process.env.OPENAI_BASE_URL?.trim() || (apiKey && OPENAI_URL));
  if (baseUrl !== undefined) return modelSkills({ model, baseUrl, apiKey, budget, timeoutMs });
  throw new CoslateError(
    'invalid_input',
    '--model needs an endpoint. Give --base-url, such as http://127.0.0.1:11434/v1, or set OPENAI_BASE_URL or OPENAI_API_KEY.',
  );
}

function showProgress({ agent, section, text, tokens }: Progress): void {
  const spent = tokens > 0 ? ` (${tokens} tokens so far)` : '';
  note(`${agent.padEnd(13)} ${section === undefined ? '' : `[${section}] `}${text}${spent}`);
}

/** Replaces the last output. The article's file comes last and appears whole, so a run that left one left both. */
async function publish(admin: Admin, flags: DemoFlags, workspace: string, article: string): Promise<string[]> {
  const file = articleFile(flags, workspace);
  const snapshot = join(file, '..', 'snapshot');
  const next = `${snapshot}.new`;
  await rm(next, { recursive: true, force: true });
  await writeSnapshot(admin.workspace(workspace), next, { private: false });
  await rm(snapshot, { recursive: true, force: true });
  await rename(next, snapshot);
  await writeFile(`${file}.new`, article, { flush: true });
  await rename(`${file}.new`, file);
  return [file, snapshot];
}
