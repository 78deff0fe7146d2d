import { LEDGER, SHARED } from '../../base/names.js';
import { pathOf } from '../../protocol/paths.js';
import type { Block } from '../prompt/block.js';
import type { PromptHooks } from '../prompt/hooks.js';
import { asText, type Quotation, quoted, shorten } from '../prompt/quotation.js';
import { Board, type Row } from './board.js';
import { describeChange } from './changes.js';
import type { TaskStatus } from './lifecycle.js';
import { type Content, PROGRESS, SPECS, type TaskComment } from './records.js';
import { BoardView } from './view.js';

/** How much a prompt shows, so that its size and cost do not depend on the board's. */
const MOST = { inFull: 5, own: 20, results: 20, comments: 10 };
/** The other tasks that it names, by status. */
const SAMPLES: Partial<Record<TaskStatus, number>> = { review: 5, active: 10, ready: 10, failed: 5, blocked: 5 };
const REASON_LENGTH = 300;

const block = (name: string, rank: Block['rank'], ...quotations: Quotation[]): Block => ({
  part: 'tasks',
  name,
  rank,
  quotations,
});

const shown = (content: Content): string =>
  'value' in content ? asText(content.value) : `(${content.bytes} bytes, too large to show here: read the task)`;

/** An id, a title and a label are members' words, so the whole line is quoted. */
function summary(view: BoardView, row: Row): string {
  const { id, title, status, holder, assignee, review, worker, priority, labels, reason } = view.info(row);
  const reviewer = review === 'human' ? 'a person' : 'another member';
  const facts = [
    status === 'review' ? `finished by ${worker}, waits for review by ${reviewer}` : status,
    holder ? `held by ${holder.member}` : assignee && `assigned to ${assignee}`,
    priority !== 0 && `priority ${priority}`,
    labels.length > 0 && `labels: ${labels.join(', ')}`,
  ];
  return `${id}: ${title} (${facts.filter(Boolean).join('; ')})${reason ? ` ${shorten(reason, REASON_LENGTH)}` : ''}`;
}

function quoteComment({ author, text, event }: TaskComment): Quotation {
  const what = event === 'handOver' ? 'hand-over note' : event === 'requestChanges' ? 'requested changes' : 'comment';
  return quoted(what, [author], text);
}

/** The results of the tasks that one comes after. */
function foundations({ board }: BoardView, { id, spec: { after = [] } }: Row): Block[] {
  const blocks = after.slice(0, MOST.results).flatMap((other) => {
    const row = board.get(other);
    if (row?.status !== 'done') return [];
    const { result, worker } = row.progress;
    const text = `${other} (${row.spec.title}): ${result ? shown(result) : 'done, with no result'}`;
    return block(`${id}/after/${other}`, 'goals', quoted('result that the task builds on', [worker], text));
  });
  const count = after.length - MOST.results;
  return count > 0 ? [...blocks, { part: 'tasks', name: `${id}/after`, rank: 'goals', count }] : blocks;
}

/** All that a member needs to work on a task of its own. */
function inFull(view: BoardView, row: Row): Block[] {
  const { id, spec, progress } = row;
  const { holder, attempts, maxAttempts, documents, note, review } = view.info(row);
  const label = holder
    ? `task that you hold, claim ${holder.fence}, attempt ${attempts} of ${maxAttempts}`
    : 'task for you to take';
  const lines = [
    summary(view, row),
    ...(documents.length > 0 ? [`Documents: ${documents.join(', ')}`] : []),
    ...(review ? [`Its result will be reviewed by ${review === 'human' ? 'a person' : 'another member'}.`] : []),
  ];
  const detail = (name: string, quotation: Quotation | undefined | ''): Block[] =>
    quotation ? [block(`${id}/${name}`, 'goals', quotation)] : [];
  const comments = [...view.comments(row).entries()].slice(-MOST.comments).filter(([at]) => at !== progress.note);
  return [
    {
      ...block(id, holder ? 'workflow' : 'goals', quoted(label, [spec.by], lines.join('\n'))),
      reads: [pathOf(LEDGER, SPECS, id), pathOf(LEDGER, PROGRESS, id)],
    },
    ...detail('description', spec.description && quoted('its description', [spec.by], spec.description)),
    ...detail('input', spec.input && quoted('its input', [spec.by], shown(spec.input))),
    ...detail('note', note && quoteComment(note)),
    ...detail('result', progress.result && quoted('its earlier result', [progress.worker], shown(progress.result))),
    ...foundations(view, row),
    ...comments.map(([at, comment]) => block(`${id}/comments/${at}`, 'outline', quoteComment(comment))),
  ];
}

function ownBlocks(view: BoardView, member: string): { blocks: Block[]; rows: Set<Row> } {
  const { board } = view;
  const [assigned] = board.queues(member);
  const startable = [...board.heldBy(member).head(MOST.own), ...(assigned?.head(MOST.own) ?? [])];
  const rows = [...new Set([...startable, ...board.ofMember(member).head(MOST.own)])].slice(0, MOST.own);
  const blocks = rows.flatMap((row, nth) => {
    if (nth < Math.min(startable.length, MOST.inFull)) return inFull(view, row);
    const { holder } = row.progress;
    const label = holder ? `task that you hold, claim ${holder.fence}` : 'task assigned to you';
    return block(row.id, 'goals', quoted(label, [row.spec.by], summary(view, row)));
  });
  const count = board.ofMember(member).size - rows.length;
  if (count > 0) blocks.push({ part: 'tasks', name: 'yours', rank: 'goals', count });
  return { blocks, rows: new Set(rows) };
}

/** Nothing here counts as read, or every move on a busy board would refuse a conditional write. */
function boardBlocks(view: BoardView, told: ReadonlySet<Row>): Block[] {
  const counts = Object.entries(view.counts()).filter(([, count]) => count > 0);
  if (counts.length === 0) return [];
  const plain = `The board: ${counts.map(([status, count]) => `${count} ${status}`).join(', ')}.`;
  const samples = Object.entries(SAMPLES).flatMap(([status, most]) => {
    // The keys are those of the type.
    const first = view.board.withStatus(status as TaskStatus).head(most + told.size);
    return first.filter((row) => !told.has(row)).slice(0, most);
  });
  return [
    { part: 'tasks', name: 'board', rank: 'goals', plain },
    ...samples.map((row) => block(`board/${row.id}`, 'outline', quoted('task', [row.spec.by], summary(view, row)))),
  ];
}

/** The member's own tasks with what they build on, and a short view of the rest. Finished tasks are only counted. */
export const tasksPrompt: PromptHooks = {
  *contribute({ view: member, wants }) {
    if (!wants('tasks')) return {};
    const view = new BoardView(member.source(LEDGER), member.source(SHARED));
    yield* Board.loading(view.ledger);
    const own = ownBlocks(view, member.member().name);
    return { entries: [...own.blocks, ...boardBlocks(view, own.rows)] };
  },
  describeChange,
};
