import { useRef, useState } from 'preact/hooks';

/** Where the clipboard is out of reach, as over plain HTTP, the button leaves the text selected. */
export function Copyable({ label, text, rows = 4 }: { label: string; text: string; rows?: number }) {
  const area = useRef<HTMLTextAreaElement>(null);
  const [copied, setCopied] = useState('');
  const copy = (): void => {
    area.current?.select();
    navigator.clipboard?.writeText(text).then(
      () => setCopied(text),
      () => {},
    );
  };
  return (
    <div class="copyable">
      <div class="row spread">
        <strong>{label}</strong>
        <button type="button" onClick={copy}>
          {copied === text ? 'Copied' : 'Copy'}
        </button>
      </div>
      <textarea ref={area} aria-label={label} readOnly rows={rows} value={text} />
    </div>
  );
}
