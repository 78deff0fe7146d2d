import { isoTime } from '../../base/dates.js';
import type { SearchHit } from '../../protocol/operations/search.js';
import type { Block } from '../prompt/block.js';
import type { PromptHooks } from '../prompt/hooks.js';
import { RECALL_LIMIT, wantsRecall } from '../prompt/prompt.js';
import { quoted } from '../prompt/quotation.js';

const dated = (label: string, time: number | undefined): string | undefined =>
  isoTime(time) && `${label}: ${isoTime(time)}`;

function hitBlock(hit: SearchHit, place: number): Block {
  const { kind, id, partition, section, path, line, heading, author, source, thread, role, speaker, text } = hit;
  const lines = [
    path && `Document: ${path}${line ? `, line ${line}` : ''}${heading ? `, under ${JSON.stringify(heading)}` : ''}`,
    section && `Section: ${section}`,
    thread &&
      `Earlier in the thread ${JSON.stringify(thread)}, message ${hit.position}, from the ${role}${speaker ? ` ${speaker}` : ''}:`,
    kind === 'note' && dated('Noted', hit.time),
    dated('Holds until', hit.expiresAt),
    source && `Source: ${source}`,
    text,
  ];
  const quotations = [quoted(`${kind} in ${partition}`, [author || undefined], lines.filter(Boolean).join('\n'))];
  return { part: 'notes', name: path ?? id, rank: 'notes', age: place, quotations };
}

export const notesPrompt: PromptHooks = {
  contribute({ options, recalled, wants }) {
    if (!recalled && wantsRecall(options))
      return { omitted: [{ part: 'notes', name: options.query ?? '', reason: 'offline' }] };
    // A document in focus may be cut short, so its passages are still worth showing.
    const isInFocus = (hit: SearchHit): boolean =>
      hit.section !== undefined && hit.section === options.section && wants('section');
    const turns = recalled?.filter(({ kind }) => kind === 'turn') ?? [];
    const others = recalled?.filter((hit) => hit.kind !== 'turn' && !isInFocus(hit)) ?? [];
    // Their scores cannot be compared, so a small budget keeps the best of each.
    return { entries: [others, turns].flatMap((hits) => hits.slice(0, RECALL_LIMIT).map(hitBlock)) };
  },
};
