import { useEffect, useState } from 'preact/hooks';

export interface Route {
  readonly workspace: string;
  readonly member: string;
  readonly view: string;
  /** From an invitation. It is out of the address bar by the time anything is drawn. */
  readonly token: string;
}

export const SERVER = new URL('./', location.href).href;

export const hrefOf = (fields: Partial<Omit<Route, 'token'>>): string =>
  `#${new URLSearchParams(Object.entries(fields).filter(([, value]) => value))}`;

function takeRoute(): Route {
  const fields = new URLSearchParams(location.hash.slice(1));
  const get = (name: keyof Route): string => fields.get(name) ?? '';
  const place = { workspace: get('workspace'), member: get('member'), view: get('view') };
  if (fields.has('token')) history.replaceState(null, '', hrefOf(place));
  return { ...place, token: get('token') };
}

/** Changes the route without leaving a step for the back button. */
export function redirect(fields: Partial<Omit<Route, 'token'>>): void {
  history.replaceState(null, '', hrefOf(fields));
  dispatchEvent(new HashChangeEvent('hashchange'));
}

export function useRoute(): Route {
  const [route, setRoute] = useState(takeRoute);
  useEffect(() => {
    const follow = (): void => setRoute(takeRoute());
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);
  return route;
}
