import { useLayoutEffect } from 'preact/hooks';
import type { Replica } from '../../index.js';
import { useLive, useMe } from './live.js';

/** What a person has typed into fields and not yet sent. It outlasts the fields, which come and go as they look around. */
class Unsent extends EventTarget {
  readonly texts = new Map<string, string>();

  set(field: string, text: string | undefined): void {
    if (text === undefined) this.texts.delete(field);
    else this.texts.set(field, text);
    this.dispatchEvent(new Event('change'));
  }

  subscribe(listener: () => void): () => void {
    this.addEventListener('change', listener);
    return () => this.removeEventListener('change', listener);
  }
}

const byReplica = new WeakMap<Replica, Unsent>();

export function unsentOf(me: Replica): Unsent {
  const unsent = byReplica.get(me) ?? new Unsent();
  byReplica.set(me, unsent);
  return unsent;
}

export function useUnsent(field: string): readonly [string | undefined, (text: string | undefined) => void] {
  const unsent = unsentOf(useMe());
  useLive((changed) => unsent.subscribe(changed));
  return [unsent.texts.get(field), (text) => unsent.set(field, text)];
}

/** Has the browser ask before the page is left, while that would lose text. */
export function useLeaveWarning(needed: boolean): void {
  useLayoutEffect(() => {
    if (!needed) return;
    const warn = (event: Event): void => event.preventDefault();
    addEventListener('beforeunload', warn);
    return () => removeEventListener('beforeunload', warn);
  }, [needed]);
}
