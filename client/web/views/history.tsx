import { useState } from 'preact/hooks';
import type { PastView } from '../../index.js';
import { Markdown } from '../article/markdown.js';
import { WordDiff } from '../article/word-diff.js';
import { Empty } from '../ui/empty.js';
import { canEdit, useAnswer, useLive, useMe } from '../ui/live.js';
import { Menu } from '../ui/menu.js';
import { ask, attempt, toast } from '../ui/notices.js';
import { membersOf } from '../ui/people.js';
import { Time } from '../ui/time.js';
import { asText } from '../ui/words.js';
import { Heading, onFields } from './frame.js';
import { earliestIn } from './pruned.js';

const PAUSE_MS = 60;

function Past({ past, compare }: { past: PastView; compare: boolean }) {
  const me = useMe();
  const [then, now] = [past.article.toMarkdown(), me.article.toMarkdown()];
  const hasArticle = then !== '' || now !== '';
  const [before, after] = hasArticle ? [then, now] : [asText(past.shared.toJSON()), asText(me.shared.toJSON())];
  if (compare)
    return before === after ? <Empty title="Nothing has changed since" /> : <WordDiff before={before} after={after} />;
  if (!hasArticle) return <pre>{before}</pre>;
  return then ? <Markdown text={then} /> : <Empty title="Nothing was written yet" />;
}

export function History() {
  const me = useMe();
  useLive((changed) => me.article.subscribe(changed));
  const [chosen, choose] = useState<number>();
  const [earliest, setEarliest] = useState(1);
  const [compare, setCompare] = useState(false);
  const [opened] = useState(me.revision);
  const revision = chosen ?? opened;
  const owner = me.member.role === 'owner';
  const { value: checkpoints } = useAnswer(
    (signal) => me.checkpoints({ signal }),
    [me.ledger.map('checkpoints').keys().join('\n')],
  );
  const { value: past, error } = useAnswer(
    (signal) =>
      me.at(revision, { partitions: ['shared', 'ledger'], signal }).catch((cause) => {
        setEarliest((known) => earliestIn(cause) ?? known);
        throw cause;
      }),
    [revision],
    PAUSE_MS,
  );

  async function goBack(
    title: string,
    effect: string,
    action: string,
    run: () => Promise<{ changed: readonly string[] }>,
  ): Promise<void> {
    if (!(await ask({ title, body: <p>{effect} Nothing leaves the history, so you can undo this.</p>, action })))
      return;
    const { changed } = await run();
    choose(me.revision);
    toast(changed.length > 0 ? `Done, as revision ${me.revision}.` : 'There was nothing to change.');
  }
  const restore = () =>
    attempt(() =>
      goBack(
        `Restore revision ${revision}?`,
        'The shared content and all statuses go back to how they were then, for everyone.',
        'Restore',
        () => me.restore(revision),
      ),
    );
  const revert = (name: string) =>
    goBack(
      `Revert ${name}?`,
      `What ${name} changed after revision ${revision} is undone. Everyone else’s work stays.`,
      'Revert',
      () => me.revert(name, revision),
    );

  return (
    <>
      <Heading title="History">
        Drag to see the workspace as it was.{' '}
        {owner
          ? 'From there you can restore it, or revert one member.'
          : 'Only an owner can restore it, or revert a member.'}
      </Heading>
      <div class="card timeline">
        <div class="row wrap">
          <strong>Revision {revision.toLocaleString()}</strong>
          <span class="muted grow">{past && <Time at={past.time} />}</span>
          <label class="row muted">
            <input type="checkbox" checked={compare} onChange={() => setCompare(!compare)} /> Changes since
          </label>
          {owner && revision < me.revision && (
            <>
              <Menu label="Revert one member" items={membersOf(me).map(({ name }) => [name, () => revert(name)])}>
                Revert one member…
              </Menu>
              <button type="button" class="primary" onClick={restore}>
                Restore
              </button>
            </>
          )}
        </div>
        <input
          type="range"
          aria-label="Revision"
          min={earliest}
          max={me.revision}
          value={revision}
          onInput={(event) => choose(event.currentTarget.valueAsNumber)}
        />
        <div class="row wrap">
          {checkpoints?.map(({ name, revision: at, author }) => (
            <button
              key={name}
              type="button"
              aria-pressed={at === revision}
              title={`Revision ${at}, by ${author}`}
              onClick={() => choose(at)}
            >
              {name}
            </button>
          ))}
          {canEdit(me) && (
            <form class="row push" onSubmit={onFields((field) => attempt(() => me.checkpoint(field('name'))))}>
              <input
                name="name"
                aria-label="Checkpoint name"
                placeholder="Name the present state"
                required
                autocomplete="off"
              />
              <button type="submit">Checkpoint</button>
            </form>
          )}
        </div>
      </div>
      {error && <p class="callout">{error}</p>}
      <div class="past">{past && <Past past={past} compare={compare} />}</div>
    </>
  );
}
