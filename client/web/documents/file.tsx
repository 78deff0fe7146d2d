import { useEffect, useState } from 'preact/hooks';
import type { DocumentEntry, Partition } from '../../index.js';
import { Button } from '../ui/form.js';
import { sizeOf } from '../ui/format.js';
import { useAnswer, useMe, useOnline } from '../ui/live.js';
import { download } from './actions.js';
import { imageAddress, isImage } from './images.js';
import { baseNameOf } from './places.js';

interface FileProps {
  readonly partition: Partition;
  readonly entry: DocumentEntry;
}

/** `version` changes when the image does. */
export function Picture({ partition, entry, version }: FileProps & { version: string }) {
  const online = useOnline();
  const { value: src, error } = useAnswer(() => imageAddress(partition, entry), [version, online]);
  const [broken, setBroken] = useState<string>();
  useEffect(() => () => void (src && URL.revokeObjectURL(src)), [src]);
  if (src && src !== broken)
    return <img class="picture" src={src} alt={baseNameOf(entry.path)} onError={() => setBroken(src)} />;
  const waiting = online ? 'Loading the image…' : 'This image is on the server. It appears once you are back online.';
  return <p class="empty">{src ? 'This image is damaged, or the browser cannot show it.' : (error ?? waiting)}</p>;
}

export function BinaryFile({ partition, entry }: FileProps) {
  const me = useMe();
  const { path, bytes, type, hash = '' } = entry;
  return (
    <>
      <div class="row wrap spread muted">
        {type} · {sizeOf(bytes)}
        <Button onClick={() => download(me, { partition, path })}>Download</Button>
      </div>
      {isImage(entry) ? (
        <Picture partition={partition} entry={entry} version={hash} />
      ) : (
        <p class="empty">The page does not show this kind of file. Download it to open it.</p>
      )}
    </>
  );
}
