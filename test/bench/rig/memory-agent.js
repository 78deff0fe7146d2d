// An agent that knows only files: `node memory-agent.js <file> <name> <changes> [rename]`.
// It reads the file, thinks, and writes all of it back with one line more.
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const [file, name, changes, byRename] = process.argv.slice(2);
for (let change = 1; change <= Number(changes); change++) {
  const read = readFileSync(file, 'utf8');
  await sleep(20 + Math.random() * 180);
  const target = byRename ? `${file}.tmp.${process.pid}` : file;
  writeFileSync(target, `${read}- ${name} change ${change}\n`);
  if (byRename) renameSync(target, file);
  await sleep(Math.random() * 60);
}
