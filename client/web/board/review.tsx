import { useState } from 'preact/hooks';
import type { Json, TaskInfo } from '../../index.js';
import { ActivityLog } from '../history/activity-log.js';
import { Changes } from '../history/changes.js';
import { Markdown } from '../text/markdown.js';
import { WordDiff } from '../text/word-diff.js';
import { Button, Composer } from '../ui/form.js';
import { asText } from '../ui/format.js';
import { useHref } from '../ui/links.js';
import { canEdit, useAnswer, useLive, useMe, useOnline } from '../ui/live.js';
import { messageOf } from '../ui/notices.js';
import { nameOf, Who } from '../ui/people.js';
import { useUnsent } from '../ui/unsent.js';
import { mayReview } from './reviewer.js';
import { type WorkDone, workDone } from './work-done.js';

export function Content({ json }: { json: Json }) {
  return typeof json === 'string' ? <Markdown text={json} /> : <pre>{asText(json)}</pre>;
}

function DocumentChanges({ path, before, after, besides, others }: WorkDone) {
  const me = useMe();
  const href = useHref();
  useLive((changed) => me.shared.documents.subscribe(changed));
  const entry = me.shared.documents.entry(path);
  const text = entry && !entry.binary ? me.shared.documents.byId(entry.id) : undefined;
  const format = text?.format === 'code' ? 'of-code' : '';
  const log = new ActivityLog();
  log.add(besides);
  return (
    <section class={`stack ${format}`} aria-label={`Changes to ${path}`}>
      <h3>
        {entry ? (
          <a class="link" href={href({ view: 'documents', partition: 'shared', path })}>
            {path}
          </a>
        ) : (
          path
        )}
      </h3>
      {before !== after && <WordDiff before={before} after={after} />}
      {log.lines.map(({ id, author, verb, detail, changes }) => (
        <div key={id}>
          <p class="muted">
            <Who name={author} /> {verb} it. {detail}
          </p>
          <Changes changes={changes} />
        </div>
      ))}
      {before === after && log.lines.length === 0 && <p class="muted">The worker did not change it.</p>}
      {others.length > 0 && (
        <p class="muted">
          Edits that {others.map((name) => nameOf(me, name)).join(', ')} made meanwhile are not marked.
        </p>
      )}
      {text && text.get() !== after && <p class="callout">This document has changed since the result was given.</p>}
    </section>
  );
}

/**
 * A task's result, and what its worker changed. It stays on the first result that it showed until the person asks for a
 * newer one, so that none can slip in under a click on Approve.
 */
export function Review({ task }: { task: TaskInfo }) {
  const me = useMe();
  const online = useOnline();
  const [shown, show] = useState(task);
  const { id, finishedAt, worker } = shown;
  const field = `task/${id}/changes`;
  const [asked] = useUnsent(field);
  const [asking, setAsking] = useState(asked !== undefined);
  const { value: loaded, error } = useAnswer(
    async (signal) => {
      const whole = shown.large?.result ? await me.tasks.fetch(id, { signal }).then((one) => one.toJSON()) : shown;
      if (whole.finishedAt !== finishedAt) throw new Error('This result has been replaced.');
      // History may have been pruned, which must not keep the result from being read.
      const documents = await Promise.all(
        shown.documents.map((path) =>
          workDone(me, shown, path, signal).catch(
            (cause) => `The changes to ${path} cannot be shown. ${messageOf(cause)}`,
          ),
        ),
      );
      return { finishedAt, result: whole.result, documents };
    },
    [shown],
  );
  const ready = loaded?.finishedAt === finishedAt ? loaded : undefined;
  const result = shown.large?.result ? ready?.result : shown.result;
  const isOutdated = task.finishedAt !== finishedAt;
  const isOpen = task.status === 'review' && !isOutdated;
  const isEarlier = task.status !== 'review' && task.status !== 'done';
  return (
    <section class="card review" aria-label="Result">
      <div class="row wrap">
        <h2 class="grow">
          {isEarlier || isOutdated ? 'Earlier result' : 'Result'}{' '}
          <span class="muted">by {worker && <Who name={worker} />}</span>
        </h2>
        {isOpen && mayReview(me, task) && (
          <div class="row">
            <Button onClick={() => setAsking(true)}>Request changes</Button>
            <Button
              class="primary"
              online
              disabled={!ready}
              onClick={() => me.call('task.approve', { id, finishedAt })}
            >
              Approve
            </Button>
          </div>
        )}
        {isOpen && !mayReview(me, task) && (
          <span class="muted">
            It waits for {!canEdit(me) ? 'an editor' : task.review === 'human' ? 'a person' : 'another member'} to
            review it.
          </span>
        )}
      </div>
      {isOutdated && (
        <div class="callout">
          <span>{task.worker && <Who name={task.worker} />} has given a newer result.</span>
          <Button onClick={() => show(task)}>Show the new result</Button>
        </div>
      )}
      {asking && (isOpen || asked) && (
        <Composer
          field={field}
          label="What must change"
          action="Send back"
          focused
          online
          send={async (text) => {
            await me.call('task.requestChanges', { id, text, finishedAt });
            setAsking(false);
          }}
          cancel={() => setAsking(false)}
        />
      )}
      {result !== undefined && <Content json={result} />}
      {result === undefined && !shown.large?.result && <p class="muted">It was finished without a result.</p>}
      {error && <p class="callout">{error}</p>}
      {!ready && !error && <p class="muted">{online ? 'Loading…' : 'The rest appears once you are back online.'}</p>}
      {ready?.documents.map((done) =>
        typeof done === 'string' ? (
          <p key={done} class="callout">
            {done}
          </p>
        ) : (
          <DocumentChanges key={done.path} {...done} />
        ),
      )}
    </section>
  );
}
