import type { SnapshotFiles } from '../../server/storage/snapshot/files.js';
import { Listing, MANIFEST_FILE, type Manifest, manifestText } from '../../server/storage/snapshot/manifest.js';

/** Adds the manifest to a snapshot's other files. */
export function withManifest(about: Omit<Manifest, 'files'>, files: SnapshotFiles): SnapshotFiles {
  const listing = new Listing();
  for (const [path, bytes] of files) listing.add({ path, bytes });
  return new Map([...files, [MANIFEST_FILE, Buffer.from(manifestText({ ...about, files: listing.files() }))]]);
}
