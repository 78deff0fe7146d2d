import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import type { TaskInfo, TaskStatus } from '../../index.js';
import { Empty } from '../ui/fallbacks.js';
import { Button, Field } from '../ui/form.js';
import { counted } from '../ui/format.js';
import { Heading } from '../ui/heading.js';
import { Icon } from '../ui/icon.js';
import { useHref } from '../ui/links.js';
import { canEdit, useAnswer, useMe, useThrottled } from '../ui/live.js';
import { Avatar, membersOf, nameOf } from '../ui/people.js';
import { useRoute } from '../ui/route.js';
import { useChoice } from '../ui/unsent.js';
import { AddTask } from './fields.js';
import { Status, statusName } from './status.js';
import { TaskPage } from './task.js';

const STATUSES: readonly TaskStatus[] = ['blocked', 'ready', 'active', 'review', 'failed', 'done', 'cancelled'];
/** These have a column only while they have tasks. */
const RARE: readonly TaskStatus[] = ['blocked', 'failed', 'cancelled'];
const FINISHED: readonly TaskStatus[] = ['failed', 'done', 'cancelled'];
/** On a phone the columns stand one above another, so a long one would bury the rest. */
const firstShown = (): number => (matchMedia('(max-width: 820px)').matches ? 5 : 25);
const PAGE = 100;
const BLOCKER_LENGTH = 40;
const MOST_BLOCKERS = 2;
const REDRAW_MS = 100;

const shortened = (title: string): string =>
  title.length > BLOCKER_LENGTH ? `${title.slice(0, BLOCKER_LENGTH).toWellFormed()}…` : title;

/** The field that names the member on a card. */
const whoseIn = (status: TaskStatus) =>
  status === 'active' ? 'holder' : status === 'review' || status === 'done' ? 'worker' : 'assignee';
const WHOSE = { holder: 'Held by', worker: 'Done by', assignee: 'Assigned to' };

function Card({ task }: { task: TaskInfo }) {
  const me = useMe();
  const href = useHref();
  const { id, title, status, holder, blockedBy, reason, labels, commentCount, priority } = task;
  const whose = whoseIn(status);
  const who = whose === 'holder' ? holder?.member : task[whose];
  const blockers = blockedBy
    .slice(0, MOST_BLOCKERS)
    .map((one) => shortened(me.tasks.get(one.id).title) + (RARE.includes(one.status) ? ` (${one.status})` : ''));
  if (blockedBy.length > MOST_BLOCKERS) blockers.push(`${blockedBy.length - MOST_BLOCKERS} more`);
  return (
    <li>
      <a class="card task-card" href={href({ view: 'board', task: id })}>
        <strong dir="auto">{title}</strong>
        {blockers.length > 0 && <span class="muted">Waits for {blockers.join(', ')}</span>}
        {reason && status !== 'blocked' && (
          <span class={status === 'failed' ? 'error' : 'muted'}>
            {FINISHED.includes(status) ? reason : `Last attempt: ${reason}`}
          </span>
        )}
        <span class="row wrap">
          {who && (
            <span class="byline muted">
              <Avatar name={who} title={WHOSE[whose]} />
              <span class="clip" dir="auto">
                {nameOf(me, who)}
              </span>
            </span>
          )}
          {priority !== 0 && <span class="tag">Priority {priority}</span>}
          {labels.map((label) => (
            <span key={label} class="tag clip">
              {label}
            </span>
          ))}
          {commentCount > 0 && (
            <span class="row count push" title={counted(commentCount, 'comment')}>
              <Icon name="comment" />
              {commentCount}
            </span>
          )}
        </span>
      </a>
    </li>
  );
}

interface ColumnProps {
  readonly label: string;
  readonly heading: ComponentChildren;
  /** Up to one more than `most`. */
  readonly tasks: readonly TaskInfo[];
  readonly most: number;
  /** How many there are in all, if that is known. */
  readonly count: number | undefined;
  more(): void;
}

function Column({ label, heading, tasks, most, count, more }: ColumnProps) {
  const isCut = tasks.length > most;
  return (
    <section class="column" aria-label={label}>
      <h2 class="row">
        {heading}
        <span class="count">{count?.toLocaleString() ?? (isCut ? `${most}+` : tasks.length)}</span>
      </h2>
      <ul>
        {tasks.slice(0, most).map((task) => (
          <Card key={task.id} task={task} />
        ))}
      </ul>
      {isCut && (
        <Button class="quiet" onClick={more}>
          Show more
        </Button>
      )}
    </section>
  );
}

/** It reads only the tasks that it shows, so it costs the same on a board of any size. */
function StatusColumn({
  status,
  text,
  member,
}: {
  status: TaskStatus;
  text: string | undefined;
  member: string | undefined;
}) {
  const me = useMe();
  const [most, setMost] = useState(firstShown);
  const order = FINISHED.includes(status) ? 'latest' : undefined;
  const tasks = me.tasks
    .list({ status, text, [whoseIn(status)]: member, order, limit: most + 1 })
    .map((task) => task.toJSON());
  const count = text || member ? undefined : me.tasks.counts()[status];
  const shown = { tasks, most, count, more: () => setMost(most + PAGE) };
  return <Column label={statusName(status)} heading={<Status status={status} />} {...shown} />;
}

function Archive({ text, member }: { text: string | undefined; member: string | undefined }) {
  const me = useMe();
  const [most, setMost] = useState(firstShown);
  const { archived } = me.tasks.counts();
  const { value: tasks = [], error } = useAnswer(
    async (signal) => {
      const found: TaskInfo[] = [];
      for await (const task of me.tasks.archived({ text }, { signal }))
        if ((!member || [task.worker, task.assignee].includes(member)) && found.push(task) > most) break;
      return found;
    },
    [text, member, most, archived],
    REDRAW_MS,
  );
  if (error) return <p class="callout">{error}</p>;
  const shown = { tasks, most, count: text || member ? undefined : archived, more: () => setMost(most + PAGE) };
  return <Column label="Archived" heading="Archived" {...shown} />;
}

function Columns() {
  const me = useMe();
  useThrottled((changed) => [me.tasks.subscribe(changed, { limit: 0 })], REDRAW_MS);
  const [text, setText] = useChoice('board/text');
  const [member, setMember] = useChoice('board/member');
  const [adding, setAdding] = useChoice('board/adding');
  const [archive, showArchive] = useState(false);
  const counts = me.tasks.counts();
  const total = STATUSES.reduce((sum, status) => sum + counts[status], 0);
  const isEmpty = total + counts.archived === 0;
  return (
    <div class="stack board">
      <div class="row wrap">
        <Heading title="Board">{isEmpty ? 'Work for agents and people.' : counted(total, 'task')}</Heading>
        {!isEmpty && (
          <div class="row wrap push filters">
            <Field
              type="search"
              label="Find a task"
              value={text ?? ''}
              onInput={(event) => setText(event.currentTarget.value || undefined)}
            />
            <select
              aria-label="Whose tasks"
              value={member ?? ''}
              onChange={(event) => setMember(event.currentTarget.value || undefined)}
            >
              <option value="">Everyone</option>
              {membersOf(me).map(({ name, displayName }) => (
                <option key={name} value={name}>
                  {displayName ?? name}
                </option>
              ))}
            </select>
            {counts.archived > 0 && (
              <Button aria-pressed={archive} online={!archive} onClick={() => showArchive(!archive)}>
                Archive
              </Button>
            )}
          </div>
        )}
        {canEdit(me) && !adding && (
          <Button class={`primary ${isEmpty ? 'push' : ''}`} onClick={() => setAdding('yes')}>
            <Icon name="plus" /> New task
          </Button>
        )}
      </div>
      {canEdit(me) && adding && <AddTask close={() => setAdding(undefined)} />}
      {isEmpty ? (
        <Empty title="No tasks yet">An agent takes each task once it is ready, and its result appears here.</Empty>
      ) : (
        <div class="columns">
          {archive && <Archive text={text} member={member} />}
          {STATUSES.filter((status) => counts[status] > 0 || !RARE.includes(status)).map((status) => (
            <StatusColumn key={status} status={status} text={text} member={member} />
          ))}
        </div>
      )}
    </div>
  );
}

export function Board() {
  const { task } = useRoute();
  return task ? <TaskPage key={task} id={task} /> : <Columns />;
}
