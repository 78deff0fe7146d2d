import { canEdit, useMe } from '../ui/live.js';
import { hueOf, Who } from '../ui/people.js';
import type { Subject } from './subject.js';

/** Whose colour is whose, while texts are coloured by author. */
export function Legend({ texts }: { texts: readonly Subject['text'][] }) {
  const me = useMe();
  const authors = new Set(texts.flatMap((text) => text.blame().map(({ author }) => author)));
  const names = new Set([...authors].sort());
  if (canEdit(me)) names.add(me.member.name);
  return (
    <p class="row wrap legend">
      {[...names].map((name) => (
        <span key={name} class={`by ${hueOf(me, name)}`}>
          <Who name={name} />
        </span>
      ))}
    </p>
  );
}
