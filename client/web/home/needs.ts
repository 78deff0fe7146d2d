import type { Document, Replica, Section, Task, Thread } from '../../index.js';
import { mayReview } from '../board/reviewer.js';
import { asText, counted } from '../ui/format.js';
import type { Destination } from '../ui/links.js';
import { canEdit, useMe, useThrottled } from '../ui/live.js';
import { PUT_ASIDE } from '../ui/preferences.js';

export const GROUPS = ['Reviews', 'Failures', 'Suggestions', 'Replies', 'Messages', 'Your tasks'] as const;

/** Something that waits for this person. */
export interface Need {
  readonly group: (typeof GROUPS)[number];
  readonly title: string;
  readonly detail: string;
  readonly who?: string | undefined;
  readonly time?: number | undefined;
  readonly place: Destination;
  /** For a reply: its thread, and how many comments that has. */
  readonly thread?: readonly [key: string, comments: number];
}

/** A section or a document, as far as it can need someone. */
interface Discussed extends Pick<Document, 'comments' | 'suggestions'> {
  readonly title: string;
  readonly text: Pick<Document, 'blame'>;
  readonly place: Destination;
}

const mentions = (text: string, name: string): boolean =>
  text.match(/@[\w.-]+/g)?.some((word) => word.replace(/\.+$/, '') === `@${name}`) ?? false;

/** An open thread waits for someone who is in it, is named in it or wrote its passage, unless they had the last word. */
function waitsFor(name: string, { comments, passage }: Thread, blame: Discussed['text']['blame']): boolean {
  if (comments.at(-1)?.author === name) return false;
  if (comments.some((comment) => comment.author === name || mentions(comment.text, name))) return true;
  const { from = 0, to = Infinity } = passage ?? {};
  return blame().some((span) => span.author === name && span.from < to && span.to > from);
}

function* onText(me: Replica, { title, text, comments, suggestions, place }: Discussed): Generator<Need> {
  const { name } = me.member;
  const open = canEdit(me) ? suggestions.get().filter(({ author }) => author !== name) : [];
  const [first] = open;
  if (first) {
    const { id, author, time, note, index, passage } = first;
    const detail = `${counted(open.length, 'suggestion')}${note ? `: ${note}` : ''}`;
    const at = { thread: id, from: `${index}`, to: `${passage?.to ?? index}` };
    yield { group: 'Suggestions', title, detail, who: author, time, place: { ...place, ...at } };
  }
  let spans: ReturnType<typeof text.blame> | undefined;
  const blame = () => (spans ??= text.blame());
  for (const thread of comments.unresolved()) {
    const { id, passage } = thread;
    const last = thread.comments.at(-1);
    if (!last || !waitsFor(name, thread, blame)) continue;
    const at = { thread: id, ...(passage && { from: `${passage.from}`, to: `${passage.to}` }) };
    const { text: detail, author: who, time } = last;
    const length = thread.comments.length;
    yield { group: 'Replies', title, detail, who, time, place: { ...place, ...at }, thread: [`text ${id}`, length] };
  }
}

function* onSection(me: Replica, section: Section): Generator<Need> {
  const { id, title, status, approval, failure, draft: text, feedback: comments, suggestions } = section;
  const place = { view: 'article', section: id };
  yield* onText(me, { title, text, comments, suggestions, place });
  if (!canEdit(me)) return;
  if (failure)
    yield { group: 'Failures', title, detail: failure.message, who: failure.member, time: failure.time, place };
  if (!section.can('approve')) return;
  if (status === 'awaiting_feedback') {
    const { author: who, time } = section.transitions.at(-1) ?? {};
    yield { group: 'Reviews', title, detail: 'This section waits for feedback.', who, time, place };
  } else if (approval?.changed)
    yield {
      group: 'Reviews',
      title,
      detail: `It has changed since ${me.displayNameOf(approval.by)} approved it.`,
      place,
    };
}

function* onDocuments(me: Replica): Generator<Need> {
  for (const partition of me.partitions.filter((name) => name !== 'ledger')) {
    for (const text of me.partition(partition).documents.annotated()) {
      const { path, comments, suggestions } = text;
      const title = partition === 'shared' ? path : `${partition}: ${path}`;
      yield* onText(me, { title, text, comments, suggestions, place: { view: 'documents', partition, path } });
    }
  }
}

function* onTasks(me: Replica, most: number): Generator<Need> {
  const { name } = me.member;
  const need = (group: Need['group'], task: Task, detail: string): Need => {
    const { id, title, moves, createdBy } = task;
    const { by: who = createdBy, time = task.time } = moves.at(-1) ?? {};
    return { group, title, detail, who, time, place: { view: 'board', task: id } };
  };
  const ids = me.ledger
    .map('taskComments')
    .keys()
    .map((key) => key.slice(key.indexOf(' ') + 1));
  for (const task of [...new Set(ids)].flatMap((id) => (me.tasks.has(id) ? me.tasks.get(id) : []))) {
    if (task.status === 'done' || task.status === 'cancelled') continue;
    const comments = task.comments.get();
    const last = comments.at(-1);
    if (!last || last.author === name || last.event) continue;
    const isMine = [task.createdBy, task.assignee].includes(name);
    if (isMine || comments.some(({ author, text }) => author === name || mentions(text, name)))
      yield {
        ...need('Replies', task, last.text),
        who: last.author,
        time: last.time,
        thread: [`task ${task.id}`, comments.length],
      };
  }
  if (!canEdit(me)) return;
  let reviews = 0;
  for (const task of me.tasks.list({ status: 'review' })) {
    if (!mayReview(me, task)) continue;
    yield need('Reviews', task, asText(task.result ?? 'Its result waits for your review.'));
    if (++reviews >= most) break;
  }
  for (const task of me.tasks.list({ status: 'failed', limit: most })) yield need('Failures', task, task.reason ?? '');
  for (const task of me.tasks.list({ status: 'ready', assignee: name, limit: most }))
    yield need('Your tasks', task, task.note?.text ?? task.description);
}

/** All that waits for this member, from the replica alone. Of the tasks in one group, it gives only the first `most`. */
export function needsOf(me: Replica, most: number): Need[] {
  const messages = me.inbox.get({ unread: true }).map(({ from: who, time, content }): Need => {
    return {
      group: 'Messages',
      title: `From ${me.displayNameOf(who)}`,
      detail: asText(content),
      who,
      time,
      place: { view: 'messages' },
    };
  });
  const errors = me.presence.get().flatMap(({ name: who, error: detail }): Need[] =>
    detail && canEdit(me)
      ? [
          {
            group: 'Failures',
            title: `${me.displayNameOf(who)} reports an error`,
            detail,
            who,
            place: { view: 'team' },
          },
        ]
      : [],
  );
  const sections = me.article.sections.flatMap((section) => [...onSection(me, section)]);
  const aside = me.private.map(PUT_ASIDE);
  return [...sections, ...onTasks(me, most), ...onDocuments(me), ...messages.toReversed(), ...errors].filter(
    ({ thread }) => !thread || aside.get(thread[0]) !== thread[1],
  );
}

/** What waits, with one more than `most` of each group's tasks if there are more. */
export function useNeeds(most: number, everyMs: number): Need[] {
  const me = useMe();
  useThrottled(
    (changed) => [
      me.presence.subscribe(changed),
      ...me.partitions.map((name) => me.partition(name).subscribe(changed)),
    ],
    everyMs,
    [me.partitions.join()],
  );
  return needsOf(me, most + 1);
}

/** Whether a workspace has an article, and whether it has documents or tasks. */
export function contentsOf({ article, shared, tasks }: Replica): { hasArticle: boolean; hasMore: boolean } {
  return {
    hasArticle: article.topic !== undefined || article.sections.length > 0 || article.preamble.get() !== '',
    hasMore: shared.documents.list().length > 0 || Object.values(tasks.counts()).some(Boolean),
  };
}
