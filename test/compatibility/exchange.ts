// What a release's replica does while its frames are recorded.
import { expect } from 'vitest';
import { connectThrough } from '../../client/connect.js';
import type { Replica } from '../../client/index.js';
import type { Dial } from '../../client/replica/dial.js';
import { systemRuntime } from '../../client/replica/runtime.js';
import { WORKSPACE } from '../support/world.js';

/** One socket. Its frames are in base64, in the order in which the client sent and got them. */
export interface Recording {
  path: string;
  protocols: string[];
  frames: { from: 'client' | 'server'; bytes: string }[];
  /** If the server closed it. */
  closed?: { code: number; reason: string };
}

export const bytesOf = ({ bytes }: Recording['frames'][number]) => new Uint8Array(Buffer.from(bytes, 'base64'));

/** Joins, writes in both ways, is refused, loses its socket with a write unsent, and closes. Then it tries a bad token. */
export async function converse(dial: Dial, url: string, tokens: Record<string, string>) {
  let drop = () => {};
  const droppable: Dial = (address, protocols, events) => {
    const wire = dial(address, protocols, events);
    drop = () => {
      events.closed(1006, '');
      wire.close();
    };
    return wire;
  };
  const join = (token: string) => connectThrough(droppable, systemRuntime, { url, workspace: WORKSPACE, token });

  const me: Replica = await join(tokens.writer);
  const notes = me.shared.text('notes');
  expect(me.member).toEqual({ name: 'writer', role: 'editor', kind: 'agent' });
  expect(me.partitions).toEqual(['ledger', 'private/writer', 'shared', 'team/editors']);
  expect(notes.blame()[1]).toMatchObject({ text: 'leave 🚤', author: 'human' });

  me.transact(() => {
    notes.append(' Gulls cry.');
    me.private.value('plan').set('Stay in port.');
  });
  await me.saved();
  await notes.replace('Gulls', 'Möwen');
  expect(notes.get()).toBe('Tides rise. Boats leave 🚤. Möwen cry.');
  await expect(notes.replace('Whales', 'Seals')).rejects.toMatchObject({ code: 'no_match' });

  drop();
  notes.append(' Night falls.');
  await me.saved();
  await me.close();
  await expect(join(tokens.revoked)).rejects.toMatchObject({ code: 'unauthorized' });
}
