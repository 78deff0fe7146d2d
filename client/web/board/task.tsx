import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import type { Replica, Task, TaskInfo } from '../../index.js';
import { TASK_EVENTS } from '../history/actions.js';
import { Markdown } from '../text/markdown.js';
import { useAction } from '../ui/actions.js';
import { Empty } from '../ui/fallbacks.js';
import { Button, Composer, Form } from '../ui/form.js';
import { Time } from '../ui/format.js';
import { useFoundWords } from '../ui/found-words.js';
import { useHref } from '../ui/links.js';
import { canComment, canEdit, useAnswer, useMe, useThrottled } from '../ui/live.js';
import { ask } from '../ui/notices.js';
import { Avatar, Byline, nameOf, Who } from '../ui/people.js';
import { useRoute } from '../ui/route.js';
import { Assignee } from './fields.js';
import { Content, Review } from './review.js';
import { Status } from './status.js';

const MOST_EARLIER = 50;

function Fact({ name, children }: { name: string; children: ComponentChildren }) {
  return (
    <>
      <dt class="muted">{name}</dt>
      <dd class="row wrap">{children}</dd>
    </>
  );
}

function Facts({ task }: { task: Task }) {
  const me = useMe();
  const [href, act] = [useHref(), useAction()];
  const { id, status, holder, assignee, after, documents, labels, priority, attempts, review } = task;
  // The list shows what the server has, so a refused choice does not stand.
  function assign({ currentTarget: select }: { currentTarget: HTMLSelectElement }): void {
    const chosen = select.value || null;
    select.value = assignee ?? '';
    void act(() => task.update({ assignee: chosen }), { online: true });
  }
  const isAssignable = canEdit(me) && status !== 'done' && !task.archived;
  return (
    <dl class="facts">
      {holder && (
        <Fact name="Held by">
          <Byline name={holder.member} time={holder.since} />
        </Fact>
      )}
      <Fact name="Assignee">
        {isAssignable ? (
          <Assignee value={assignee ?? ''} onChange={assign} />
        ) : assignee ? (
          <Who name={assignee} />
        ) : (
          'Anyone'
        )}
      </Fact>
      {after.length > 0 && (
        <Fact name="After">
          <ul>
            {after.slice(0, MOST_EARLIER).map((one) => (
              <li key={one} class="row">
                <a class="link" href={href({ view: 'board', task: one })}>
                  {me.tasks.has(one) ? me.tasks.get(one).title : one}
                </a>
                {me.tasks.has(one) && <Status status={me.tasks.get(one).status} />}
              </li>
            ))}
            {after.length > MOST_EARLIER && <li class="muted">and {after.length - MOST_EARLIER} more</li>}
          </ul>
        </Fact>
      )}
      {documents.length > 0 && (
        <Fact name="Documents">
          {documents.map((path) => (
            <a key={path} class="link" href={href({ view: 'documents', partition: 'shared', path })}>
              {path}
            </a>
          ))}
        </Fact>
      )}
      {labels.length > 0 && <Fact name="Labels">{labels.join(', ')}</Fact>}
      {priority !== 0 && <Fact name="Priority">{priority}</Fact>}
      {review && <Fact name="Reviewed by">{review === 'human' ? 'A person' : 'Any member but its worker'}</Fact>}
      {attempts > 0 && (
        <Fact name="Attempts">
          {attempts} of {task.maxAttempts}
        </Fact>
      )}
      <Fact name="Id">
        <code>{id}</code>
      </Fact>
    </dl>
  );
}

/** Its moves and comments, oldest first. */
function Story({ task }: { task: Task }) {
  const events = [
    { who: task.createdBy, time: task.time, did: 'added it', text: '' },
    ...task.moves.map(({ by, time, event }) => ({
      who: by,
      time,
      did: `${TASK_EVENTS[event] ?? 'moved'} it`,
      text: '',
    })),
    ...task.comments.get().map(({ author, time, text }) => ({ who: author, time, did: '', text })),
  ];
  return (
    <ol class="feed" aria-label="Moves and comments">
      {events
        .sort((a, b) => a.time - b.time)
        .map(({ who, time, did, text }, nth) => (
          <li key={nth}>
            <Avatar name={who} />
            <div class="grow">
              <strong>
                <Who name={who} />
              </strong>{' '}
              <span class="muted">{did.replace(/^(\w+) (up|back|over) it$/, '$1 it $2')}</span>
              {text && (
                <p class="comment-text" dir="auto">
                  {text}
                </p>
              )}
            </div>
            <Time at={time} />
          </li>
        ))}
    </ol>
  );
}

async function cancel(me: Replica, task: Task): Promise<void> {
  const stops = task.holder ? `${nameOf(me, task.holder.member)} stops working on it. ` : '';
  const body = <p>{stops}Tasks that come after it stay blocked. You can retry it later.</p>;
  if (await ask({ title: `Cancel “${task.title}”?`, body, action: 'Yes, cancel it' })) await task.cancel();
}

/** A person holds a task only for the moment of finishing it, so closing the page never leaves a claim to run out. */
async function finish(me: Replica, { id }: TaskInfo, result: string): Promise<void> {
  const taken = await me.tasks.take({ id });
  if (!taken) throw new Error('Another member has taken this task meanwhile. Your text is kept.');
  await taken.finish(result || undefined).catch(async (error) => {
    await taken.release();
    throw error;
  });
}

export function TaskPage({ id }: { id: string }) {
  const me = useMe();
  const href = useHref();
  useThrottled((changed) => [me.tasks.subscribe(changed, { limit: 0 })], 0);
  useFoundWords(useRoute().query);
  const onBoard = me.tasks.has(id);
  const [wantsInput, setWantsInput] = useState(false);
  const { value: fetched, error } = useAnswer(
    async (signal) => (onBoard && !wantsInput ? undefined : me.tasks.fetch(id, { signal })),
    [onBoard, wantsInput],
  );
  const back = (
    <a class="link muted" href={href({ view: 'board' })}>
      ← Board
    </a>
  );
  const task = onBoard ? me.tasks.get(id) : fetched;
  if (!task)
    return (
      <>
        {back}
        <Empty title={error ? 'This task cannot be shown' : 'Loading…'}>{error}</Empty>
      </>
    );
  const info = task.toJSON();
  const { title, description, status, reason, assignee, finishedAt, large } = info;
  const input = large?.input ? fetched?.input : info.input;
  return (
    <>
      {back}
      <div class="row wrap view-heading">
        <h1 class="grow task-title" dir="auto">
          {title}
        </h1>
        <Status status={status} />
        {info.archived && <span class="tag">Archived</span>}
        {canEdit(me) && (status === 'failed' || status === 'cancelled') && (
          <Button class="primary" online onClick={() => task.retry()}>
            Retry
          </Button>
        )}
        {canEdit(me) && status !== 'done' && status !== 'cancelled' && (
          <Button online onClick={() => cancel(me, task)}>
            Cancel task
          </Button>
        )}
      </div>
      {reason && <p class="callout">{reason}</p>}
      {description && <Markdown text={description} />}
      {finishedAt !== undefined && <Review task={info} />}
      <Facts task={task} />
      {(input !== undefined || large?.input) && (
        <details onToggle={() => setWantsInput(large?.input !== undefined)}>
          <summary>Input</summary>
          {input === undefined ? <p class="muted">{error ?? 'Loading…'}</p> : <Content json={input} />}
        </details>
      )}
      {canEdit(me) && status === 'ready' && (assignee ?? me.member.name) === me.member.name && (
        <details open={assignee !== undefined}>
          <summary>Do it yourself</summary>
          <Form
            class="composer"
            field={`task/${id}/finish`}
            online
            submit={(value) => finish(me, info, value('result'))}
          >
            <textarea name="result" rows={2} aria-label="Your result" placeholder="Your result, if there is one" />
            <div class="row end">
              <button type="submit">Finish</button>
            </div>
          </Form>
        </details>
      )}
      <h2>Moves and comments</h2>
      <Story task={task} />
      {canComment(me) && (
        <Composer
          field={`task/${id}/comment`}
          label="Comment on this task"
          action="Comment"
          online
          send={(text) => task.comments.add(text)}
        />
      )}
    </>
  );
}
