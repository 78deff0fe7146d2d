import type { Replica } from '../../index.js';
import { useLive, useMe } from '../ui/live.js';
import { useChoice } from '../ui/unsent.js';
import { Readings } from './readings.js';

interface Choices {
  readonly preview: boolean;
  readonly authors: boolean;
  readonly panel: boolean;
  readonly tab: string;
  /** The key of the text that the person last worked in. */
  readonly active?: string | undefined;
  /** The id of the chosen thread or suggestion. */
  readonly thread?: string | undefined;
  /** The field of the comment that was last begun on a passage. */
  readonly begun?: string | undefined;
  /** A passage to scroll to. The editor of its text takes the request away. */
  readonly wanted?: { readonly key: string; readonly from: number; readonly to: number } | undefined;
}

/** How a person is looking at texts. It is the same in every view, and outlasts them. */
export interface Review extends Choices {
  readonly readings: Readings;
  set(change: Partial<Choices>): void;
}

/** From this width the panel stands beside the text instead of under it. */
export const isWide = (): boolean => matchMedia('(min-width: 1180px)').matches;

class Store {
  readonly listeners = new Set<() => void>();
  review: Review = {
    preview: false,
    authors: false,
    panel: isWide(),
    tab: 'comments',
    readings: new Readings(),
    set: (change) => {
      if (Object.entries(change).every(([key, value]) => Reflect.get(this.review, key) === value)) return;
      this.review = { ...this.review, ...change };
      for (const listener of this.listeners) listener();
    },
  };
}

/** Whether an editor's typing becomes suggestions. It lasts through a reload, so that they never edit by surprise. */
export function useSuggesting(): readonly [boolean, (suggesting: boolean) => void] {
  const [choice, choose] = useChoice('suggesting');
  return [choice !== undefined, (suggesting) => choose(suggesting ? 'on' : undefined)];
}

const stores = new WeakMap<Replica, Store>();

export function useReview(): Review {
  const me = useMe();
  const store = stores.get(me) ?? new Store();
  stores.set(me, store);
  useLive((changed) => {
    store.listeners.add(changed);
    return () => void store.listeners.delete(changed);
  });
  return store.review;
}
