import { useState } from 'preact/hooks';
import { Button } from '../ui/form.js';
import { Time } from '../ui/format.js';
import { Heading } from '../ui/heading.js';
import { IconButton } from '../ui/icon.js';
import { useHref } from '../ui/links.js';
import { useMe } from '../ui/live.js';
import { attempt, toast } from '../ui/notices.js';
import { Avatar } from '../ui/people.js';
import { PUT_ASIDE } from '../ui/preferences.js';
import { Begin } from './begin.js';
import { contentsOf, GROUPS, type Need, useNeeds } from './needs.js';

const FEW = 10;
const PAGE = 100;
const REDRAW_MS = 250;
const DETAIL_LENGTH = 300;

function Row({ title, detail, who, time, place, thread }: Need) {
  const me = useMe();
  const href = useHref();
  function putAside(key: string, comments: number): void {
    const aside = me.private.map(PUT_ASIDE);
    aside.set(key, comments);
    toast('It comes back if someone adds to the thread.', { label: 'Undo', run: () => aside.delete(key) });
  }
  return (
    <li class="row">
      <a class="row grow need" href={href(place)}>
        {who ? <Avatar name={who} /> : <span class="avatar" />}
        <span class="grow">
          <strong class="clip">{title}</strong>
          <span class="muted clip">{detail.slice(0, DETAIL_LENGTH)}</span>
        </span>
        {time !== undefined && <Time at={time} />}
      </a>
      {thread && (
        <IconButton
          icon="close"
          label={`Put aside the reply on ${title}`}
          onClick={() => attempt(() => putAside(...thread))}
        />
      )}
    </li>
  );
}

export function Overview() {
  const me = useMe();
  const { workspace } = me;
  const [most, setMost] = useState(FEW);
  const needs = useNeeds(most, REDRAW_MS);
  const { hasArticle, hasMore } = contentsOf(me);
  const isEmpty = !hasArticle && !hasMore && needs.length === 0;
  return (
    <>
      {isEmpty ? (
        <Heading title={`Welcome to ${workspace}`}>
          People and agents work here together. Begin with one of these.
        </Heading>
      ) : (
        <Heading title="What needs you">
          {needs.length > 0 ? 'Each of these waits for you.' : 'Nothing waits for you now.'}
        </Heading>
      )}
      {GROUPS.map((group) => {
        const own = needs.filter((need) => need.group === group);
        return (
          own.length > 0 && (
            <section key={group} class="needs" aria-label={group}>
              <h2>
                {group} <span class="count">{own.length > most ? `${most}+` : own.length}</span>
              </h2>
              <ul>
                {own.slice(0, most).map((need) => (
                  <Row key={`${need.title} ${need.time} ${JSON.stringify(need.place)}`} {...need} />
                ))}
              </ul>
              {own.length > most && (
                <Button class="quiet" onClick={() => setMost(most + PAGE)}>
                  Show more
                </Button>
              )}
            </section>
          )
        );
      })}
      <Begin hasArticle={hasArticle} isEmpty={isEmpty} />
    </>
  );
}
