import { CoslateError, quote } from '../../../shared/base/errors.js';
import type { Parsed, Result } from '../../../shared/protocol/operations/table.js';
import { type Channel, type Thread, writesKey } from './thread.js';
import { idOf, inlineOf, lacking, type Stored } from './values.js';

/** Each later checkpoint repeats a channel's value that has no record of its own, so only a tiny one has none. */
const INLINE_CHANNEL = 256;
/** Nothing repeats a write, and a replay of small ones should need no read for each. */
const INLINE_WRITE = 16 * 1024;

export async function put(thread: Thread, input: Parsed<'langgraph.put'>): Promise<Result<'langgraph.put'>> {
  const { namespace, id } = input;
  const [earlier, parent] = [await thread.checkpoint(namespace, id), await thread.checkpoint(namespace, input.parent)];
  const before = new Map(parent?.channels.map((channel) => [channel.name, channel]));
  const seen = parent?.channels.flatMap(({ transcript }) => transcript ?? []) ?? [];
  const written = new Set<string>();
  const channels: Channel[] = [];
  for (const { name, version, value, transcript } of input.channels) {
    const last = before.get(name);
    if (!value) {
      if (!last || last.version !== version) throw lacking(`that version of ${quote(name)} in the checkpoint's parent`);
      channels.push(last);
      continue;
    }
    if (transcript) {
      if (written.has(transcript.id))
        throw new CoslateError('invalid_input', `Two channels write the transcript ${quote(transcript.id)}. Fork it.`);
      written.add(transcript.id);
      const stored = earlier?.channels.find((channel) => channel.name === name)?.transcript;
      await (earlier
        ? thread.transcripts.repeat(namespace, transcript, stored)
        : thread.transcripts.add(namespace, transcript, seen));
    }
    channels.push({
      name,
      version,
      value: await thread.values.add(value, INLINE_CHANNEL, last?.value),
      transcript: transcript && { id: transcript.id, head: transcript.head },
    });
  }
  if (earlier) thread.unlist(earlier);
  await thread.save({ ...input, checkpoint: inlineOf(input.checkpoint), metadata: inlineOf(input.metadata), channels });
  return { ids: channels.map(({ value }) => idOf(value)) };
}

export async function putWrites(
  thread: Thread,
  { namespace, id, task, path, writes }: Parsed<'langgraph.putWrites'>,
): Promise<Result<'langgraph.putWrites'>> {
  const key = writesKey(namespace, id, task);
  const row = await thread.rows.get(key);
  const kept = new Map(Array.isArray(row) ? row.map((write) => [write.index, write]) : []);
  const added: (Stored | undefined)[] = [];
  for (const { index, channel, value } of writes) {
    const stored = index < 0 || !kept.has(index) ? await thread.values.add(value, INLINE_WRITE) : undefined;
    if (stored) kept.set(index, { task, path, index, channel, value: stored });
    added.push(stored);
  }
  if (added.some(Boolean)) await thread.rows.put(key, [...kept.values()]);
  return { ids: added.map(idOf) };
}
