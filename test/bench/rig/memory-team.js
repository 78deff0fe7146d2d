import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';

export const MEMORY = '# Memory\n\n## Typed\n\nNotes:\n\n## Changes\n\n';

/** Runs one agent's process on the MEMORY.md of each folder, and gives the lines that they wrote. Half save by rename. */
export async function runAgents(folders, changes) {
  const program = join(import.meta.dirname, 'memory-agent.js');
  const run = (folder, nth) =>
    promisify(execFile)(process.execPath, [
      program,
      join(folder, 'MEMORY.md'),
      `agent ${nth}`,
      `${changes}`,
      nth % 2 ? 'rename' : '',
    ]);
  await Promise.all(folders.map(run));
  return folders.flatMap((_, nth) => Array.from({ length: changes }, (_, at) => `- agent ${nth} change ${at + 1}`));
}

/** Types into a document, one key at a time, until `work` ends. Gives the typed line. */
export async function typeDuring(document, work) {
  let [typed, done] = ['Notes:', false];
  const stop = () => (done = true);
  work.then(stop, stop);
  for (let word = 0; !done; word++) {
    for (const key of ` word${word}`) {
      document.splice(document.get().indexOf(typed) + typed.length, 0, key);
      typed += key;
      await sleep(60);
    }
  }
  return typed;
}

/** How many of these lines a text lacks, and how many it has more than once. */
export function tally(text, lines) {
  const counts = lines.map((line) => text.split('\n').filter((other) => other === line).length);
  return { lost: counts.filter((count) => count === 0).length, doubled: counts.filter((count) => count > 1).length };
}
