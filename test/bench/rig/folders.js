import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CLI, inBench } from './systems.js';

export const read = (file) => (existsSync(file) ? readFileSync(file, 'utf8') : '');

/** A folder that goes with the server's own. */
export function folderIn(server, name) {
  const folder = join(server.data, 'folders', name);
  mkdirSync(folder, { recursive: true });
  return folder;
}

/** Starts `coslate sync`, and resolves once its folder is in sync. */
export async function startSync(server, room, member, folder) {
  const child = spawn(process.execPath, ['--import', inBench('rig/probe.js'), CLI, 'sync', room.name, folder], {
    env: { COSLATE_URL: server.url, COSLATE_TOKEN: room.tokens[member] },
    stdio: ['ignore', 'pipe', 'ignore', 'ipc'],
  });
  await new Promise((resolve, reject) => {
    child.stdout.on('data', (text) => /^in sync/m.test(text) && resolve());
    child.on('exit', (code) => reject(new Error(`The sync ended with code ${code}.`)));
  });
  return {
    async cpuMs() {
      child.send('cpu');
      return (await once(child, 'message'))[0].cpuMs;
    },
    stop: () => child.kill() && once(child, 'exit'),
  };
}
