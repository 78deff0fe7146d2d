import { sha256 } from '../../server/base/tokens.js';
import { decodeServerFrame, type ServerMessage } from '../../shared/protocol/messages.js';
import { type Model, type Moment, reads } from './model.js';
import type { Address } from './network.js';
import type { Trace } from './trace.js';

/** A rewrite's conflicts give its sender's own text back. Those that the server keeps are seen where they are kept. */
export function withoutEchoes(message: ServerMessage): unknown {
  if (message.type !== 'reply' || message.answer.error) return message;
  const { output } = message.answer;
  if (!('conflicts' in output) || !Array.isArray(output.conflicts)) return message;
  return { ...output, conflicts: output.conflicts.map(({ base: _base, proposed: _proposed, ...rest }) => rest) };
}

/** Checks each frame as it leaves the server on one connection: all of it is on disk, and its receiver may read it. */
export function wiretap(model: Model, trace: Trace, address: Address): (frame: Uint8Array) => void {
  const hash = sha256(address.token);
  const allows = (moment: Moment, partition: string) => reads(moment, moment.tokens.get(hash)?.member, partition);
  /** What has no revision of its own was made at some point since the frame before. */
  let since = model.revision;

  function inspect(content: unknown, from: number, to: number): undefined {
    for (const { text, revision, places } of model.marks.in(content)) {
      if (revision === undefined) return trace.broke('stored before seen', `${text} left the server unstored.`);
      const readable = (moment: Moment) =>
        [...moment.partitions].some(
          ([name, { generation }]) => places.has(`${name}@${generation}`) && allows(moment, name),
        );
      if (!model.moments.slice(Math.max(from, revision), to + 1).some(readable))
        trace.broke('isolation', `${text}, of ${[...places]}, was sent at revision ${to} to one who may not read it.`);
    }
  }

  function inspectMessages(frame: Uint8Array): undefined {
    for (const message of decodeServerFrame(frame)) {
      const head = 'head' in message ? message.head : undefined;
      if (head && model.moments[head.revision]?.id !== head.id)
        return trace.broke(
          'stored before seen',
          `A ${message.type} named revision ${head.revision}, which is unstored.`,
        );
      const [from, to] = head ? [head.revision, head.revision] : [since, model.revision];
      const parts = 'parts' in message ? message.parts : [];
      const named = [
        ...parts.map(({ partition }) => partition),
        ...('access' in message ? (message.access?.partitions.map(({ name }) => name) ?? []) : []),
        ...(message.type === 'awareness' ? [message.partition] : []),
      ];
      for (const name of named) {
        if (!model.moments.slice(from, to + 1).some((moment) => allows(moment, name)))
          trace.broke('isolation', `A ${message.type} at revision ${to} showed ${name} to one who may not read it.`);
      }
      for (const { bytes } of parts) inspect(bytes, from, to);
      if (message.type === 'reply' && !message.answer.error) inspect(withoutEchoes(message), from, to);
    }
  }

  return (frame) => {
    trace.bytes('down', frame);
    if (address.partition === undefined) inspectMessages(frame);
    else inspect(frame, since, model.revision);
    // One flush may send a stock client several frames.
    const { revision } = model;
    queueMicrotask(() => {
      since = revision;
    });
  };
}
