import { useContext } from 'preact/hooks';
import type { Replica } from '../../index.js';
import { MeContext } from './live.js';
import { attempt, toast } from './notices.js';

const OFFLINE = 'You are offline, and this needs the server. Nothing was changed. Try again once you are back online.';
const WAITING = 'The connection was lost. This goes through when the server is back, if this tab stays open.';

/** For an action that learns only on its way whether it needs the server. */
export function assertOnline(me: Replica): void {
  if (me.status !== 'connected') throw new Error(OFFLINE);
}

/**
 * Gives a function that runs an action, says why if it fails, and gives whether it worked. An action marked `online`
 * is one that the server decides. It is refused while offline, since it would run much later on a state that the person
 * never saw.
 */
export function useAction(): (action: () => unknown, options?: { online?: boolean | undefined }) => Promise<boolean> {
  const me = useContext(MeContext);
  return async (action, { online } = {}) => {
    if (!online || !me) return attempt(action);
    if (me.status !== 'connected') {
      toast(OFFLINE);
      return false;
    }
    const stop = me.on('status', (status) => status === 'offline' && toast(WAITING));
    return attempt(action).finally(stop);
  };
}

/**
 * The first click of a double click often takes its item away, and the second lands on the next item's button. So no
 * button hears a second click or a held Enter, unless it has `data-repeats`.
 */
export function ignoreRepeatedPresses(): void {
  const ignore = (event: Event): void => {
    if (!(event.target instanceof Element && event.target.closest('button:not([data-repeats])'))) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener('click', (event) => event.detail > 1 && ignore(event), { capture: true });
  addEventListener('keydown', (event) => event.repeat && event.key === 'Enter' && ignore(event), { capture: true });
}
