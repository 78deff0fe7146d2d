import { useMe } from './live.js';
import { hrefOf, type Route } from './route.js';

/** A place in the workspace that is open. */
export type Destination = Partial<Omit<Route, 'token' | 'workspace' | 'member'>>;

export function useHref(): (place: Destination) => string {
  const { workspace, member } = useMe();
  return (place) => hrefOf({ workspace, member: member.name, ...place });
}
