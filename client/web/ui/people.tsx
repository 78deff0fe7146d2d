import type { Member, Message, NewMessage, Replica } from '../../index.js';
import { Time } from './format.js';
import { useMe } from './live.js';

const HUES = 8;

/** The ledger's map of members. */
export const ROSTER = 'members';

/** From the ledger, so it works offline. */
export const rosterOf = (me: Replica) => me.ledger.map<Omit<Member, 'name'>>(ROSTER);

export const membersOf = (me: Replica): Member[] =>
  Object.entries(rosterOf(me).toJSON()).map(([name, member]) => ({ name, ...member }));

export const isServer = (author: string): boolean => author.startsWith('@') && author !== '@admin';

/** What a person calls a member, the admin key or the server. */
export const nameOf = (me: Replica, author: string): string =>
  author === '@admin' ? 'The operator' : isServer(author) ? 'The server' : me.displayNameOf(author);

/** A name in a sentence, whose direction it must not change. */
export const Who = ({ name }: { name: string }) => <bdi>{nameOf(useMe(), name)}</bdi>;

const LETTER = /(?:^|[-_. ])([\p{L}\p{N}]\p{M}*)/gu;

/** The class that sets a member's colour. Going by the roster, up to eight members never share one. */
export function hueOf(me: Replica, name: string): string {
  const index = rosterOf(me).keys().indexOf(name);
  return index < 0 ? 'who hue-none' : `who hue-${index % HUES}`;
}

/** People are round and agents are square. */
export function Avatar({ name, title: given }: { name: string; title?: string }) {
  const me = useMe();
  const kind = rosterOf(me).get(name)?.kind ?? 'agent';
  const called = me.displayNameOf(name);
  const title = given ?? called;
  const [first, second] = [...called.replace('@', '').matchAll(LETTER)];
  const initials = `${first?.[1] ?? '?'}${second?.[1] ?? ''}`;
  const look = `avatar ${kind} ${hueOf(me, name)}`;
  return <span class={look} role="img" aria-label={title} title={title} data-initials={initials} />;
}

export function Byline({ name, time }: { name: string; time?: number | undefined }) {
  return (
    <span class="byline">
      <Avatar name={name} />
      <strong class="clip" dir="auto">
        {nameOf(useMe(), name)}
      </strong>
      {time !== undefined && <Time at={time} />}
    </span>
  );
}

/** Whom a message is for, in words. */
export function audienceOf(message: Message | NewMessage, me?: Replica): string {
  if ('team' in message && message.team) return `the team ${message.team}`;
  return 'to' in message && message.to
    ? [message.to]
        .flat()
        .map((name) => me?.displayNameOf(name) ?? name)
        .join(', ')
    : 'everyone';
}
