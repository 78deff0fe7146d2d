import type { Member, Message, NewMessage, Replica } from '../../index.js';
import { Time } from './format.js';
import { useMe } from './live.js';

const HUES = 8;

/** From the ledger, so it works offline. */
const rosterOf = (me: Replica) => me.ledger.map<Omit<Member, 'name'>>('members');

export const membersOf = (me: Replica): Member[] =>
  Object.entries(rosterOf(me).toJSON()).map(([name, member]) => ({ name, ...member }));

/** The server's own names, as a person would say them. */
export const nameOf = (author: string): string =>
  author === '@admin' ? 'The operator' : author.startsWith('@') ? 'The server' : author;

/** The class that sets a member's colour. Going by the roster, up to eight members never share one. */
export function hueOf(me: Replica, name: string): string {
  const index = rosterOf(me).keys().indexOf(name);
  return index < 0 ? 'who hue-none' : `who hue-${index % HUES}`;
}

/** People are round and agents are square. */
export function Avatar({ name, title = name }: { name: string; title?: string }) {
  const me = useMe();
  const kind = rosterOf(me).get(name)?.kind ?? 'agent';
  const initials = `${/[A-Za-z0-9]/.exec(name)?.[0] ?? '?'}${/[-_.]([A-Za-z0-9])/.exec(name)?.[1] ?? ''}`;
  const look = `avatar ${kind} ${hueOf(me, name)}`;
  return <span class={look} role="img" aria-label={title} title={title} data-initials={initials} />;
}

export function Byline({ name, time }: { name: string; time?: number | undefined }) {
  return (
    <span class="byline">
      <Avatar name={name} />
      <strong class="clip">{name}</strong>
      {time !== undefined && <Time at={time} />}
    </span>
  );
}

/** Whom a message is for, in words. */
export function audienceOf(message: Message | NewMessage): string {
  if ('team' in message && message.team) return `the team ${message.team}`;
  return 'to' in message && message.to ? [message.to].flat().join(', ') : 'everyone';
}
