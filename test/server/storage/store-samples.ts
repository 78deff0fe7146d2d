import type { Batch, Commit, FullState, StoredAnswer } from '../../../server/storage/store.js';

export const bytesOf = (text: string) => new TextEncoder().encode(text);
export const textOf = ({ bytes }: { bytes: Uint8Array }) => new TextDecoder().decode(bytes);

export function commit(revision: number, entries: Record<string, string>, rest: Partial<Commit> = {}): Commit {
  return {
    revision,
    id: `id-${revision}`,
    time: 1_800_000_000_000 + revision,
    operation: null,
    erases: [],
    entries: Object.entries(entries).map(([stream, text]) => ({ stream, bytes: bytesOf(text) })),
    ...rest,
  };
}

export const state = (stream: string, revision: number, backlog = 0): FullState => ({
  stream,
  revision,
  backlog,
  bytes: bytesOf(`${stream} at ${revision}`),
});

export const storedAnswer = (id: string, rest: Partial<StoredAnswer> = {}): StoredAnswer => ({
  caller: '@admin',
  id,
  inputHash: 'hash',
  answer: '{"output":{}}',
  streams: [],
  time: 1_800_000_000_000,
  ...rest,
});

export const batch = (parts: Partial<Batch>): Batch => ({ commits: [], answers: [], states: [], ...parts });

export const newWorkspace = (name: string, epoch = 'first') => ({
  name,
  epoch,
  createdAt: 1_800_000_000_000,
  commits: [commit(1, { a: 'a1' })],
  states: [],
});
