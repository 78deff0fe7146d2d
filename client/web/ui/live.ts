import { createContext } from 'preact';
import { useContext, useEffect, useLayoutEffect, useReducer, useState } from 'preact/hooks';
import type { Partition, Replica, Unsubscribe } from '../../index.js';
import { messageOf } from './notices.js';

export const MeContext = createContext<Replica | undefined>(undefined);

export function useMe(): Replica {
  const me = useContext(MeContext);
  if (!me) throw new Error('This component belongs inside a workspace.');
  return me;
}

export const canComment = (me: Replica): boolean => ['owner', 'editor', 'commenter'].includes(me.member.role);
export const canEdit = (me: Replica): boolean => ['owner', 'editor'].includes(me.member.role);
export const canWrite = (me: Replica, { name }: Partition): boolean =>
  name === me.private.name || (name !== 'ledger' && canEdit(me));

/** Draws the component again whenever a subscription fires. */
export function useLive(subscribe: (changed: () => void) => Unsubscribe, inputs: readonly unknown[] = []): void {
  const [, redraw] = useReducer((count: number, _action: undefined) => count + 1, 0);
  useLayoutEffect(() => subscribe(() => redraw(undefined)), inputs);
}

/** Like `useLive`, for what busy agents change many times a second: it draws at most once in `everyMs`. */
export function useThrottled(
  subscribe: (changed: () => void) => readonly Unsubscribe[],
  everyMs: number,
  inputs: readonly unknown[] = [],
): void {
  useLive((redraw) => {
    let timer: ReturnType<typeof setTimeout> | undefined;
    const stops = subscribe(() => {
      timer ??= setTimeout(() => {
        timer = undefined;
        redraw();
      }, everyMs);
    });
    return () => {
      clearTimeout(timer);
      for (const stop of stops) stop();
    };
  }, inputs);
}

export function useOnline(): boolean {
  const me = useMe();
  useLive((changed) => me.on('status', changed));
  return me.status === 'connected';
}

/** The latest answer to a request. The one before stays until it comes, so nothing flickers. */
export function useAnswer<T>(
  ask: (signal: AbortSignal) => Promise<T>,
  inputs: readonly unknown[],
  delayMs = 0,
): { value?: T | undefined; error?: string } {
  const [answer, setAnswer] = useState<{ value?: T; error?: string }>({});
  useEffect(() => {
    const outdated = new AbortController();
    const { signal } = outdated;
    const timer = setTimeout(
      () =>
        ask(signal).then(
          (value) => signal.aborted || setAnswer({ value }),
          (error) => signal.aborted || setAnswer({ error: messageOf(error) }),
        ),
      delayMs,
    );
    return () => {
      clearTimeout(timer);
      outdated.abort();
    };
  }, inputs);
  return answer;
}
