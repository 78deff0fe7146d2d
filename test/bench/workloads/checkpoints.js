import { execFile } from 'node:child_process';
import { rmSync } from 'node:fs';
import { promisify } from 'node:util';
import { prose } from '../rig/prose.js';
import { ADMIN_KEY, bytesIn, inBench, scratchFolder } from '../rig/systems.js';

/** LangGraph's SQLite checkpointer writes about 7 GB in each language. */
export const limitMs = 1_800_000;

/** Gives the milliseconds that a chat took. With no more environment, LangChain sends no traces anywhere. */
async function chat([program, ...script], turns, env, ...args) {
  const { text } = prose(turns);
  const running = promisify(execFile)(program, [...script, ...args], { env, timeout: limitMs });
  // If it fails before it has read this, its own error says why.
  running.child.stdin.on('error', () => {}).end(JSON.stringify(Array.from({ length: 2 * turns }, () => text(2000))));
  return Number((await running).stdout);
}

async function onCoslate(bench, command, turns) {
  const server = await bench.server();
  const ms = await chat(command, turns, { COSLATE_URL: server.url, COSLATE_ADMIN_KEY: ADMIN_KEY });
  await server.stop();
  return { ms, bytes: bytesIn(server.data) };
}

async function onSqlite(_bench, command, turns) {
  const data = scratchFolder();
  try {
    return { ms: await chat(command, turns, {}, data), bytes: bytesIn(data) };
  } finally {
    rmSync(data, { recursive: true });
  }
}

export default async function checkpoints(bench) {
  const languages = {
    TypeScript: [process.execPath, inBench('peers/conversation.js')],
    ...(bench.python && { Python: [bench.python, inBench('peers/conversation.py')] }),
  };
  for (const [language, command] of Object.entries(languages)) {
    for (const turns of bench.size([100, 1000], [5])) {
      for (const [saver, run] of Object.entries({ CoslateSaver: onCoslate, SqliteSaver: onSqlite })) {
        const { ms, bytes } = await run(bench, command, turns);
        bench.record(`Time, ${turns.toLocaleString('en')} turns`, 's', `${saver}, ${language}`, ms / 1000);
        bench.record(`On disk, ${turns.toLocaleString('en')} turns`, 'MB', `${saver}, ${language}`, bytes / 1e6);
      }
    }
  }
}
