import { z } from 'zod';
import { type Json, toJsonText } from '../../shared/base/json.js';
import { type PartitionRef, partitionName } from '../../shared/base/name-rule.js';
import { SHARED } from '../../shared/base/names.js';
import { argument } from '../../shared/base/schema.js';
import { type Activity, activitySchema, type Present, whoIsPresent } from '../../shared/protocol/presence.js';
import { bindStore } from '../../shared/state/external-store.js';
import type { Unsubscribe } from '../../shared/state/source.js';
import type { MemberAwareness } from './awareness.js';
import type { Session } from './session.js';

/** The fields to change. `null` removes one. */
export type ActivityChange = { readonly [K in 'status' | 'task' | 'error']?: string | null | undefined } & {
  readonly [field: string]: Json | undefined;
};

/**
 * Who is online and what each is doing. It is never stored, and ends with the connection.
 * @example
 * me.presence.set({ status: 'drafting', task: 'intro' });
 * me.presence.subscribe((members) => console.log(members.length, 'online'));
 */
export class Presence {
  readonly #session: Session;

  /** @internal */
  constructor(session: Session) {
    this.#session = session;
    bindStore(this, 'get');
  }

  /** One entry for each member that is online, by name, this one included. While offline, only this one. */
  get(): readonly Present[] {
    return whoIsPresent(this.#session.awareness.states(SHARED));
  }

  /** Changes some fields of what every member sees about this one. `null` removes a field. */
  set(change: ActivityChange): void {
    const session = this.#session;
    session.assertOpen();
    const channel = session.awareness.join(SHARED);
    const copy: Activity = JSON.parse(toJsonText(change, 'presence', session.limits));
    argument(z.looseObject({}), copy, 'set presence');
    const fields = Object.entries({ ...channel.getLocalState()?.presence, ...copy }).filter(
      ([, value]) => value !== null,
    );
    channel.setLocalStateField('presence', argument(activitySchema, Object.fromEntries(fields), 'set presence'));
  }

  /** Calls `listener` when a member comes, goes or says something new. */
  subscribe(listener: (members: readonly Present[]) => void): Unsubscribe {
    const channel = this.#session.awareness.join(SHARED);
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
    channel.on('change', changed);
    return () => {
      channel.off('change', changed);
      notifier.forget(notify);
    };
  }

  /** A partition's Awareness, for editor bindings. Its readers see it, stock clients too. It outlives a reset. */
  awareness(partition: PartitionRef = SHARED): MemberAwareness {
    return this.#session.awareness.join(this.#session.mirrors.get(partitionName(partition)).name);
  }
}
