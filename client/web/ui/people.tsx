import type { Member, Replica } from '../../index.js';
import { useMe } from './live.js';
import { Time } from './time.js';

const HUES = 8;

/** From the ledger, so it works offline. */
export const membersOf = (me: Replica): Member[] =>
  Object.entries(me.ledger.map<Omit<Member, 'name'>>('members').toJSON()).map(([name, member]) => ({
    name,
    ...member,
  }));

/** The class that sets a member's colour. Going by the roster, up to eight members never share one. */
export function hueOf(me: Replica, name: string): string {
  const index = me.ledger.map('members').keys().indexOf(name);
  return index < 0 ? 'who hue-none' : `who hue-${index % HUES}`;
}

/** People are round and agents are square. */
export function Avatar({ name, title = name }: { name: string; title?: string }) {
  const me = useMe();
  const kind = me.ledger.map<Omit<Member, 'name'>>('members').get(name)?.kind ?? 'agent';
  const initials = `${/[A-Za-z0-9]/.exec(name)?.[0] ?? '?'}${/[-_.]([A-Za-z0-9])/.exec(name)?.[1] ?? ''}`;
  return (
    <span
      class={`avatar ${kind} ${hueOf(me, name)}`}
      role="img"
      aria-label={title}
      title={title}
      data-initials={initials}
    />
  );
}

export function Byline({ name, time }: { name: string; time?: number | undefined }) {
  return (
    <span class="byline">
      <Avatar name={name} />
      <strong>{name}</strong>
      {time !== undefined && <Time at={time} />}
    </span>
  );
}
