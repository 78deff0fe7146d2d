import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { assign, type Progress, ruleBasedSkills, type Skills, startTeam } from '../../client/demo/index.js';
import type { Work } from '../../client/demo/skills/skills.js';
import { Sources } from '../../client/demo/sources/sources.js';
import { TIDE_TOPIC, tideSources } from './tide-sources.js';
import { scratchFolder, type World } from './world.js';

/** A folder with these files in it, by default the sources on tides. */
export function sourcesFolder(files: { path: string; text: string | Uint8Array }[] = tideSources) {
  const folder = scratchFolder();
  for (const { path, text } of files) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  return folder;
}

/**
 * A new workspace for an article, by default on tides, with a person in it. `start` sets the agents to work, and `work`
 * lets the person use a skill directly.
 */
export async function tideArticle(world: World, order: Partial<Parameters<typeof assign>[2]> = {}) {
  const { url, admin } = world;
  const { topic = TIDE_TOPIC, files = tideSources, brief = {} } = order;
  const workspace = await assign(url, admin, { ...order, topic, sources: null, files, brief });
  const { token } = await admin.workspace(workspace).members.add('person', { kind: 'human' });
  const person = await world.join('person', { workspace, token });
  const progress: Progress[] = [];
  const stuck: string[] = [];
  const { signal } = new AbortController();
  const work: Work = { me: person, sources: new Sources(person), topic, brief, words: 200, signal };

  async function start(skills: Partial<Skills> = {}, options: Partial<Parameters<typeof startTeam>[0]> = {}) {
    const team = await startTeam({
      ...{ url, admin, workspace, files, signal },
      skills: { ...ruleBasedSkills, ...skills },
      onProgress: (line) => progress.push(line),
      onStuck: (reason) => stuck.push(reason),
      ...options,
    });
    onTestFinished(() => team.stop());
    return team;
  }
  return { workspace, person, progress, stuck, work, start };
}
