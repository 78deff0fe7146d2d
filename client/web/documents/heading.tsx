import { useMe } from '../ui/live.js';
import { ancestorsOf, baseNameOf, linkTo, type Place, titleOf } from './places.js';

/** A place's name, under links to the folders over it. */
export function PlaceHeading({ place }: { place: Place }) {
  const me = useMe();
  const labelOf = (path: string): string => (path ? baseNameOf(path) : titleOf(me, place.partition));
  return (
    <div class="place-heading">
      {place.path && (
        <nav class="crumbs" aria-label="Folders">
          {ancestorsOf(place.path).map((path) => (
            <a key={path} href={linkTo(me, { ...place, path })}>
              {labelOf(path)}
            </a>
          ))}
        </nav>
      )}
      <h1>{labelOf(place.path)}</h1>
    </div>
  );
}
