import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { assign, type Progress, ruleBasedSkills, type Skills, startTeam } from '../../client/demo/index.js';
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

/** A new workspace for an article on tides, with a person in it. `start` sets the agents to work. */
export async function tideArticle(world: World) {
  const { url, admin } = world;
  const { workspace } = await assign(admin, { topic: TIDE_TOPIC, sources: null });
  const { token } = await admin.workspace(workspace).members.add('person', { kind: 'human' });
  const person = await world.join('person', { workspace, token });
  const progress: Progress[] = [];

  async function start(skills: Partial<Skills> = {}) {
    const team = await startTeam({
      url,
      admin,
      workspace,
      skills: { ...ruleBasedSkills(tideSources), ...skills },
      signal: new AbortController().signal,
      onProgress: (line) => progress.push(line),
    });
    onTestFinished(() => team.stop());
    return team;
  }
  return { workspace, person, progress, start };
}
