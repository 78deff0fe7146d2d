import type { ComponentChildren } from 'preact';
import { Icon, IconButton } from '../ui/icon.js';
import { useReview, useSuggesting } from './review.js';
import type { Subject } from './subject.js';

interface Props extends Pick<Subject, 'access' | 'format'> {
  /** What the panel holds. */
  readonly panelLabel?: string;
  readonly children?: ComponentChildren;
}

/** The switches that every view of a text has. */
export function TextControls({ access, format, panelLabel = 'Comments and versions', children }: Props) {
  const { preview, authors, panel, set } = useReview();
  const [suggesting, setSuggesting] = useSuggesting();
  const toggleSuggesting = (): void => {
    setSuggesting(!suggesting);
    set({ preview: false });
  };
  return (
    <div class="row controls">
      {access === 'suggest' && (
        <span class="row suggest-switch" title="What you type becomes a suggestion">
          <Icon name="suggest" />
          <span>Suggesting</span>
        </span>
      )}
      {access === 'edit' && (
        <button
          type="button"
          class={`quiet ${suggesting ? 'suggest-switch' : 'square'}`}
          aria-label={suggesting ? 'Suggesting' : 'Suggest changes'}
          title={suggesting ? 'Go back to editing' : 'Suggest changes instead of making them'}
          aria-pressed={suggesting}
          data-repeats
          onMouseDown={(event) => event.preventDefault()}
          onClick={toggleSuggesting}
        >
          <Icon name="suggest" />
          {suggesting && <span>Suggesting</span>}
        </button>
      )}
      {format === 'prose' && (
        <IconButton
          icon="eye"
          label="Preview"
          aria-pressed={preview}
          onClick={() => set({ preview: !preview, authors: false })}
        />
      )}
      <IconButton
        icon="authors"
        label="Colour by author"
        aria-pressed={authors}
        onClick={() => set({ authors: !authors, preview: false })}
      />
      <IconButton icon="panel" label={panelLabel} aria-pressed={panel} onClick={() => set({ panel: !panel })} />
      {children}
    </div>
  );
}
