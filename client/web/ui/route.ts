import { useLayoutEffect, useState } from 'preact/hooks';

const PLACE = [
  'workspace',
  'member',
  'view',
  // A document, or else a section of the article. With neither, a passage is in the preamble.
  'partition',
  'path',
  'section',
  // A passage of that text, by its indexes, and a thread or a suggestion to open beside it.
  'from',
  'to',
  'thread',
  // Another part of what is shown: a map and its key, a title, a piece of research, or a document's heading.
  'name',
  'key',
  'query',
  'task',
  // A point in History, and the member whose change came next.
  'revision',
  'author',
] as const;

/** A field that the address lacks is empty. */
export interface Route extends Readonly<Record<(typeof PLACE)[number], string>> {
  /** From an invitation. It is out of the address bar by the time anything is drawn. */
  readonly token: string;
}

export const SERVER = new URL('./', location.href).href;

export const hrefOf = (fields: Partial<Omit<Route, 'token'>>): string =>
  `#${new URLSearchParams(Object.entries(fields).filter(([, value]) => value))}`;

export const passageOf = ({ from, to }: Route): { from: number; to: number } | undefined =>
  /^\d+$/.test(from) && /^\d+$/.test(to) ? { from: Number(from), to: Number(to) } : undefined;

/** Reading it takes an invitation's token out of the address. */
export function currentRoute(): Route {
  const fields = new URLSearchParams(location.hash.slice(1));
  const get = (name: keyof Route): string => fields.get(name) ?? '';
  // It has each of those names.
  const place = Object.fromEntries(PLACE.map((name) => [name, get(name)])) as Omit<Route, 'token'>;
  if (fields.has('token')) history.replaceState(null, '', hrefOf(place));
  return { ...place, token: get('token') };
}

/** Follows a link. Its view is drawn before the next key arrives, where a `hashchange` would wait its turn behind it. */
export function navigate(href: string): void {
  if (location.hash !== href) history.pushState(null, '', href);
  dispatchEvent(new HashChangeEvent('hashchange'));
}

/** Changes the route without leaving a step for the back button. */
export function redirect(fields: Partial<Omit<Route, 'token'>>): void {
  history.replaceState(null, '', hrefOf(fields));
  dispatchEvent(new HashChangeEvent('hashchange'));
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useLayoutEffect(() => {
    const follow = (): void => setRoute(currentRoute());
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);
  return route;
}
