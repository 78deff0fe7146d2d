// This file loads neither zod nor Yjs, so the command line can use it.
import { canonicalJson, type Json } from '../../base/json.js';
import { LEDGER } from '../../base/name-rule.js';
import type { HistoryEntry } from '../../protocol/operations/history.js';
import type { ChangeWording } from '../prompt/hooks.js';
import {
  ARCHIVED,
  COMMENTS,
  type Move,
  PROGRESS,
  type Progress,
  SPECS,
  type Spec,
  type TaskComment,
} from './records.js';

type Show = (value: Json) => string;

const MOVES: Readonly<Record<string, (by: string) => string>> = {
  take: (by) => `taken by ${by}`,
  finish: (by) => `finished by ${by}`,
  fail: (by) => `given up by ${by}`,
  release: (by) => `given back by ${by}`,
  handOver: (by) => `handed over by ${by}`,
  approve: (by) => `approved by ${by}`,
  requestChanges: (by) => `sent back by ${by}`,
  retry: (by) => `retried by ${by}`,
  cancel: (by) => `cancelled by ${by}`,
  '@expire': () => 'lost by a holder whose claim ran out',
  '@outage': () => 'lost by its holder while the server was down',
  '@void': () => 'taken from its holder',
  '@revert': (by) => `moved back by ${by}`,
};
const MOST_MOVES = 4;

const tell = ({ event, by }: Move): string => MOVES[event]?.(by) ?? `moved by ${by}`;

function specChange(id: string, since: number, before: Spec | undefined, after: Spec, show: Show): string | undefined {
  const assigned = after.assignee === undefined ? 'to nobody' : `to ${after.assignee}`;
  // One that is older has only come back from the archive.
  if (!before && after.revision < since) return undefined;
  if (!before) return `task ${id} was added: ${show(after.title)}${after.assignee ? `, assigned ${assigned}` : ''}`;
  const fields = Object.keys({ ...before, ...after })
    .filter((field) => field !== 'updated')
    .filter(
      (field) => canonicalJson(Reflect.get(before, field) ?? null) !== canonicalJson(Reflect.get(after, field) ?? null),
    );
  const others = fields.filter((field) => field !== 'assignee');
  const told = [
    ...(others.length < fields.length ? [`is now assigned ${assigned}`] : []),
    ...(others.length > 0 ? [`has changed in: ${others.join(', ')}`] : []),
  ];
  return told.length > 0 ? `task ${id} ${told.join(', and ')}` : undefined;
}

function progressChange(id: string, since: number, { moves, stage, result, reason }: Progress, show: Show) {
  const made = moves.filter(({ revision }) => revision >= since).slice(-MOST_MOVES);
  if (made.length === 0) return undefined;
  const gave = (stage === 'done' || stage === 'review') && result && 'value' in result;
  const outcome = gave ? `, with the result ${show(result.value)}` : reason ? `: ${show(reason)}` : '';
  return `task ${id} was ${made.map(tell).join(', then ')}. It is ${stage === 'review' ? 'in review' : stage}${outcome}`;
}

function sentenceFor(first: HistoryEntry, last: HistoryEntry, show: Show): string | undefined {
  const { before } = 'key' in first ? first : {};
  const { after, before: gone, key = '' } = 'key' in last ? last : {};
  // Only the server writes these maps, each with records of one type.
  if (last.name === PROGRESS) {
    const progress = (after ?? gone) as Progress | undefined;
    if (last.operation === 'history.restore' && progress?.moves.at(-1)?.revision !== last.revision)
      return `task ${key} was restored to an earlier state`;
    return progress && progressChange(key, first.revision, progress, show);
  }
  if (after === undefined) return undefined;
  if (last.name === SPECS) return specChange(key, first.revision, before as Spec | undefined, after as Spec, show);
  const { text, event, author } = after as TaskComment;
  const what = event === 'requestChanges' ? 'requested changes to' : 'commented on';
  return `${author} ${what} task ${key.slice(key.indexOf(' ') + 1)}: ${show(text)}`;
}

/** Tells what happened to a task. Archiving one is no news. */
export function describeChange(first: HistoryEntry, last: HistoryEntry, show: Show): ChangeWording | undefined {
  if (last.partition !== LEDGER || ![SPECS, PROGRESS, COMMENTS, ARCHIVED].includes(last.name)) return undefined;
  return last.kind === 'map' ? { sentence: sentenceFor(first, last, show) } : {};
}
