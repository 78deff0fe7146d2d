import type { CoslateError, Replica } from '../../client/index.js';
import { settle, startWorld, type World, type WorldOptions } from './world.js';

export type Traveller = Awaited<ReturnType<World['joinThroughRelay']>>;

/** A workspace whose members each have a connection that the test can cut. */
export async function offlineTeam<const Names extends string[]>(names: Names, options?: WorldOptions) {
  const world = await startWorld(options);
  await world.create(names);
  const all = await Promise.all(names.map((name) => world.joinThroughRelay(name)));
  const replicas = all.map(({ replica }) => replica);
  return {
    world,
    ...(Object.fromEntries(replicas.map((replica) => [replica.member.name, replica])) as Record<
      Names[number],
      Replica
    >),
    links: Object.fromEntries(all.map((link) => [link.replica.member.name, link])) as Record<Names[number], Traveller>,

    /** Makes the writes of `action` while nobody sees anyone else's, then brings everyone up to date. */
    async apart(action: () => unknown) {
      await settle(...replicas);
      await Promise.all(all.map((link) => link.offline()));
      await action();
      await Promise.all(all.map((link) => link.online()));
      await settle(...replicas);
    },
  };
}

/** The errors that a replica fires from now on. */
export function errorsOf(replica: Replica) {
  const errors: CoslateError[] = [];
  replica.on('error', (error) => errors.push(error));
  return errors;
}

/** The error that a call throws or rejects with. */
export async function failureOf(action: Promise<unknown> | (() => unknown)) {
  try {
    await (typeof action === 'function' ? action() : action);
  } catch (error) {
    return error as CoslateError;
  }
  throw new Error('It did not fail.');
}

/** The paths of everything in a reading that could be mutated. */
export function unfrozen(value: unknown, path = '$'): string[] {
  if (typeof value !== 'object' || value === null) return [];
  const inside = Object.entries(value).flatMap(([key, child]) => unfrozen(child, `${path}.${key}`));
  return Object.isFrozen(value) ? inside : [path, ...inside];
}
