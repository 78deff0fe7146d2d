import { z } from 'zod';
import { type Activity, activitySchema, type Present, whoIsPresent } from '../../shared/context/presence.js';
import { SHARED } from '../../shared/protocol/names.js';
import { type Json, toJsonText } from '../../shared/state/json.js';
import { argument } from '../../shared/state/schema.js';
import type { Unsubscribe } from '../../shared/state/source.js';
import type { Session } from '../replica/session.js';
import type { MemberAwareness } from './rooms.js';

/** The fields to change. `null` removes one. */
export type ActivityChange = { readonly [K in 'status' | 'task' | 'error']?: string | null | undefined } & {
  readonly [field: string]: Json | undefined;
};

/** Who is online and what each is doing. It is never stored, and ends with the connection. */
export class Presence {
  readonly #session: Session;

  /** @internal */
  constructor(session: Session) {
    this.#session = session;
  }

  /** One entry for each member that is online, by name, this one included. While offline, only this one. */
  get(): readonly Present[] {
    return whoIsPresent(this.#session.rooms.states(SHARED));
  }

  /** Changes some fields of what every member sees about this one. */
  set(change: ActivityChange): void {
    const session = this.#session;
    session.assertOpen();
    const room = session.rooms.join(SHARED);
    const copy: Activity = JSON.parse(toJsonText(change, 'presence', session.limits));
    argument(z.looseObject({}), copy, 'set presence');
    const fields = Object.entries({ ...room.getLocalState()?.presence, ...copy }).filter(([, value]) => value !== null);
    room.setLocalStateField('presence', argument(activitySchema, Object.fromEntries(fields), 'set presence'));
  }

  /** Calls `listener` when a member comes, goes or says something new. */
  subscribe(listener: (members: readonly Present[]) => void): Unsubscribe {
    const room = this.#session.rooms.join(SHARED);
    let seen = JSON.stringify(this.get());
    const notify = (): unknown => {
      const members = this.get();
      const now = JSON.stringify(members);
      if (now === seen) return;
      seen = now;
      return listener(members);
    };
    const { notifier } = this.#session;
    const changed = (): void => notifier.hold(() => notifier.changed([notify]));
    room.on('change', changed);
    return () => {
      room.off('change', changed);
      notifier.forget(notify);
    };
  }

  /** A partition's Awareness, for editor bindings. Its readers see it, stock clients too. It outlives a reset. */
  awareness(partition: string = SHARED): MemberAwareness {
    return this.#session.rooms.join(this.#session.mirrors.get(partition).name);
  }
}
