import { useState } from 'preact/hooks';
import { attempt } from '../ui/notices.js';

interface TitleProps {
  readonly value: string;
  readonly label: string;
  readonly placeholder?: string;
  readonly editable: boolean;
  save(value: string): void;
}

/** A heading that is edited in place. It is saved on Enter or on leaving, and Escape puts it back. */
export function Title({ value, label, placeholder = 'Untitled', editable, save }: TitleProps) {
  const [typed, setTyped] = useState<string>();
  if (!editable) return <>{value || placeholder}</>;
  const commit = (): void => {
    if (typed?.trim() && typed !== value) void attempt(() => save(typed));
    setTyped(undefined);
  };
  return (
    <span class="title" data-text={(typed ?? value) || placeholder}>
      <textarea
        rows={1}
        aria-label={label}
        placeholder={placeholder}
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
