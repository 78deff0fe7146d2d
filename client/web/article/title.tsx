import { useLayoutEffect, useRef } from 'preact/hooks';
import { useMe } from '../ui/live.js';
import { messageOf, toast } from '../ui/notices.js';
import { useUnsent } from '../ui/unsent.js';

interface TitleProps {
  /** Whose title it is. */
  readonly of: string;
  readonly value: string;
  readonly label: string;
  readonly editable: boolean;
  save(value: string): void;
}

export const TITLE_FIELD = 'title/';
const PLACEHOLDER = 'Untitled';

/**
 * A heading that is edited in place. Escape puts it back. It is saved on Enter or on leaving, not at each key, since
 * agents start work on what a title says.
 */
export function Title({ of, value, label, editable, save }: TitleProps) {
  const me = useMe();
  const [typed, setTyped] = useUnsent(TITLE_FIELD + of);
  const commit = (): void => {
    if (typed === undefined || me.status === 'closed') return;
    try {
      if (typed.trim() && typed !== value) save(typed);
    } catch (error) {
      toast(`The title “${typed}” was not saved. ${messageOf(error)}`);
    }
    setTyped(undefined);
  };
  // A field that is taken off the page gets no blur event.
  const latest = useRef(commit);
  latest.current = commit;
  useLayoutEffect(() => () => latest.current(), []);
  if (!editable) return <>{value || PLACEHOLDER}</>;
  return (
    <span class="title" data-text={(typed ?? value) || PLACEHOLDER}>
      <textarea
        rows={1}
        dir="auto"
        aria-label={label}
        placeholder={PLACEHOLDER}
        value={typed ?? value}
        onInput={(event) => setTyped(event.currentTarget.value.replace(/[\r\n]+/g, ' '))}
        onBlur={commit}
        onKeyDown={(event) => {
          if (event.key === 'Escape') setTyped(undefined);
          if (event.key !== 'Enter' || event.isComposing) return;
          event.preventDefault();
          commit();
        }}
      />
    </span>
  );
}
