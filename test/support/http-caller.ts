import { createAdmin } from '../../client/index.js';
import { WORKSPACE, type World } from './world.js';

/** Runs operations over HTTP with a member's token, as a caller that holds no replica does. */
export const callAs = (world: World, member: string) =>
  createAdmin({ url: world.url, adminKey: world.tokens[member] ?? '' }).workspace(WORKSPACE).call;
