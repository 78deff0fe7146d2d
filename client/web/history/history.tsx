import { useState } from 'preact/hooks';
import type { Replica } from '../../index.js';
import { Button, Field, Form } from '../ui/form.js';
import { Time } from '../ui/format.js';
import { Heading } from '../ui/heading.js';
import { canEdit, useAnswer, useMe, useThrottled } from '../ui/live.js';
import { Menu } from '../ui/menu.js';
import { membersOf, nameOf, ROSTER, Who } from '../ui/people.js';
import { type Route, useRoute } from '../ui/route.js';
import { earliestIn } from './earliest.js';
import { goBack, mayGoBack } from './going-back.js';
import { AsItWas, ChangesSince } from './past.js';

const PAUSE_MS = 60;
const REDRAW_MS = 250;

/** A member's changes outlast it, so one who was removed can still be reverted. */
async function removedMembers(me: Replica, signal: AbortSignal): Promise<string[]> {
  const names: string[] = [];
  for await (const entry of me.history({ partition: 'ledger', name: ROSTER, signal }))
    if (entry.kind === 'map' && entry.key && entry.after === undefined) names.push(entry.key);
  return names;
}

function Timeline({ route }: { route: Route }) {
  const me = useMe();
  const partition =
    me.partitions.includes(route.partition) && route.partition !== 'ledger' ? route.partition : 'shared';
  useThrottled((changed) => [me.partition(partition).subscribe(changed), me.ledger.subscribe(changed)], REDRAW_MS);
  const linked = /^[1-9]\d*$/.test(route.revision) ? Number(route.revision) : undefined;
  const [revision, choose] = useState(linked ?? me.revision);
  const [earliest, setEarliest] = useState(1);
  const [compare, setCompare] = useState(linked !== undefined);
  const allowed = mayGoBack(me, partition);
  const canGoBack = allowed && revision < me.revision;
  const { value: checkpoints } = useAnswer(
    (signal) => me.checkpoints({ signal }),
    [me.ledger.map('checkpoints').keys().join('\n')],
  );
  const { value: past, error } = useAnswer(
    (signal) =>
      me
        .at(revision, { partitions: partition === 'shared' ? [partition, 'ledger'] : [partition], signal })
        .catch((cause) => {
          setEarliest((known) => earliestIn(cause) ?? known);
          throw cause;
        }),
    [revision],
    PAUSE_MS,
  );
  const members = membersOf(me).map(({ name }) => name);
  const wanted = canGoBack && past !== undefined;
  const { value: removed = [] } = useAnswer(
    async (signal) => (wanted ? removedMembers(me, signal) : []),
    [wanted, members.length],
  );
  const back = async (member?: string): Promise<unknown> =>
    (await goBack(me, partition, revision, member)) && choose(me.revision);
  const Shown = compare ? ChangesSince : AsItWas;

  return (
    <>
      <Heading title="History">
        Drag to see {partition === 'shared' ? 'the workspace' : partition} as it was.{' '}
        {allowed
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
          {canGoBack && (
            <>
              <Menu
                label="Revert one member"
                items={[...new Set([...members, ...removed])].map((name) => [
                  members.includes(name) ? nameOf(me, name) : `${name} (removed)`,
                  () => back(name),
                ])}
              >
                Revert one member…
              </Menu>
              <Button class="primary" online onClick={() => back()}>
                Restore
              </Button>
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
            <Button
              key={name}
              aria-pressed={at === revision}
              title={`Revision ${at}, by ${nameOf(me, author)}`}
              onClick={() => choose(at)}
            >
              {name}
            </Button>
          ))}
          {canEdit(me) && (
            <Form class="row push" field="checkpoint" online submit={(value) => me.checkpoint(value('name'))}>
              <Field name="name" label="Checkpoint name" hint="Name the present state" required />
              <button type="submit">Checkpoint</button>
            </Form>
          )}
        </div>
      </div>
      {route.author && revision === linked && (
        <div class="callout">
          <span>
            This is just before the change by <Who name={route.author} />.
          </span>
          {canGoBack && (
            <Button online onClick={() => back(route.author)}>
              Revert from here…
            </Button>
          )}
        </div>
      )}
      {error && <p class="callout">{error}</p>}
      <div class="stack past">{past && <Shown past={past} name={partition} />}</div>
    </>
  );
}

export function History() {
  const route = useRoute();
  return <Timeline key={`${route.partition} ${route.revision}`} route={route} />;
}
