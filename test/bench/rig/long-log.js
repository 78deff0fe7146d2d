import { pino } from 'pino';
import { nodeRuntime } from '../../../dist/server/base/runtime.js';
import { Context } from '../../../dist/server/dispatch/context.js';
import { Contents } from '../../../dist/server/engine/contents/contents.js';
import { SqliteStore } from '../../../dist/server/storage/sqlite/store.js';
import { limitsWith } from '../../../dist/shared/base/limits.js';
import { atOnce } from '../../../dist/shared/base/slices.js';
import { OWNED_ROOTS } from '../../../dist/shared/features/index.js';

const MEMBERS = ['agent', 'bob', 'cy', 'di'];

/**
 * Makes a workspace with `count` commits by four members. It seals commits and stores full states as the server's loop
 * does, but with many commits to a disk transaction. Without `unload`, the log is left as a crash would leave it.
 */
export async function longLog(server, name, count, { unload }) {
  const room = await server.room(name, MEMBERS);
  await server.stop();
  const store = new SqliteStore(server.data);
  const log = await store.open(name);
  const contents = await Contents.load(log, log.workspace.head);
  const environment = {
    runtime: nodeRuntime,
    limits: limitsWith(),
    roots: OWNED_ROOTS,
    logger: pino({ level: 'silent' }),
  };
  const commits = [];
  for (let n = 0; n < count; n++) {
    const caller = { name: MEMBERS[(n >> 5) % MEMBERS.length], role: 'editor', kind: 'agent' };
    const shared = new Context({ name, contents, environment }, caller).partition('shared');
    const text = shared.text(`draft ${n % 20}`);
    if (n % 10 === 0) shared.map('facts').set(`${n % 700}`, { n });
    else if (n % 10 === 1) shared.counter('steps').add(1);
    else if (n % 10 === 2) text.splice(0, n % 7, 'new ');
    else text.append(`token${n % 97} `);
    commits.push(contents.seal(nodeRuntime, null).commit);
    const last = n === count - 1;
    const states = atOnce(contents.takeStates(unload && last));
    if (states.length > 0 || last) await log.append({ commits: commits.splice(0), answers: [], states });
  }
  await store.close();
  await server.start();
  return room;
}

/** Connects to a workspace that is not loaded, and reads all of `shared`. */
export async function openCold(server, room, signal) {
  await server.restart(signal);
  const start = performance.now();
  const me = await server.connect(room);
  const state = me.shared.toJSON();
  const ms = performance.now() - start;
  await me.close();
  return { ms, state };
}
