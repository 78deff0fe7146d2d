// Since 0.2.0, fixtures have two more workspaces. `studio` holds what `job` cannot, since 0.1.0 wrote that too.
// `annex` has a webhook, and in a data folder a large file. This file is what their writing and their reading share.
import { MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { CoslateSaver } from '../../../client/adapters/langgraph/index.js';
import { syncFolder } from '../../../client/sync/folder-sync.js';
import { startIssuer } from '../../support/issuer.js';
import { ADMIN_KEY, type World } from '../../support/world.js';
import { releases } from '../fixtures.js';

export const STUDIO = 'studio';
export const ANNEX = 'annex';
/** A member's name comes from its issuer's, so that cannot be an address with a port that changes. It is never called. */
const ISSUER = 'the sign-in of the fixtures';

export const releasesWithStudio = () => releases().filter((release) => release !== '0.1.0');

export const joinStudio = (world: World, member: string, options = {}) =>
  world.join(member, { workspace: STUDIO, ...options });

/** Bytes that are no UTF-8, and differ for each step. */
export const pattern = (step: number, length = 300) => Uint8Array.from({ length }, (_, at) => (at * step) % 251);
/** A store keeps it in two parts. */
export const LARGE_FILE = pattern(1, 512 * 1024 + 9);
/** Too large for the ledger. */
export const LARGE_RESULT = 'fathom '.repeat(2500);

/** The scripted model has a dimension for each of these, so it finds a text by a word that the text lacks. */
const MEANINGS = [
  /kayak|paddling/i,
  /violin|music/i,
  /peanuts|allergy/i,
  /lighthouse|beacon/i,
  /anchor|mooring/i,
  /saffron|spice/i,
];

/** An embedding model and a sign-in service. `embedded` gathers every text that the model is given. */
export async function startServices() {
  const issuer = await startIssuer();
  const embedded: string[] = [];
  async function embed(texts: readonly string[]) {
    embedded.push(...texts);
    return texts.map((text) => [...MEANINGS.map((words) => Number(words.test(text))), 0.125]);
  }
  const embeddings = { model: { name: 'scripted', embed }, timeoutMs: 60_000 };
  return {
    embedded,
    options: { ...issuer.options, jwtIssuer: ISSUER, embeddings },
    jwtFor: (sub: string, claims = {}) => issuer.sign({ iss: ISSUER, sub, workspace: STUDIO, ...claims }),
  };
}

export type Services = Awaited<ReturnType<typeof startServices>>;

export const THREAD = { configurable: { thread_id: 'typescript' } };
/** Long enough that the later checkpoints store their messages as differences. */
export const GREETING = 'Ahoy, 船長! '.repeat(200);

/** A graph that answers with the number of messages that it has read. */
export const counterGraph = ({ url }: World) =>
  new StateGraph(MessagesAnnotation)
    .addNode('count', ({ messages }) => ({ messages: [{ role: 'ai', content: `Read ${messages.length}.` }] }))
    .addEdge(START, 'count')
    .compile({ checkpointer: new CoslateSaver({ url, adminKey: ADMIN_KEY, workspace: STUDIO }) });

export const SESSION_ITEMS = [
  { role: 'user', content: 'I cannot eat peanuts.' },
  { type: 'function_call', callId: 'c1', name: 'menu', arguments: '{"day":1}', status: 'completed' },
  { type: 'function_call_result', callId: 'c1', name: 'menu', status: 'completed', output: 'Soup' },
] as const;

/** Makes a folder and the team's partition the same, as `coslate sync --once` does. */
export const syncCrew = (world: World, folder: string) =>
  syncFolder(() => joinStudio(world, 'bot'), { folder, partition: 'team/crew', once: true, report() {} });
