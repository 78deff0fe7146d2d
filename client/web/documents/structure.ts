import { useRef } from 'preact/hooks';
import type { Partition } from '../../index.js';
import { useLive } from '../ui/live.js';

/** A number that changes when a document of these partitions is created, renamed or deleted, but not at an edit. */
export function useStructure(partitions: readonly Partition[]): number {
  const version = useRef(0);
  useLive(
    (changed) => {
      const stops = partitions.map(({ documents }) =>
        documents.subscribe((_list, changes) => {
          if (changes.every(({ before, after }) => before?.path === after?.path)) return;
          version.current++;
          changed();
        }),
      );
      return () => {
        for (const stop of stops) stop();
      };
    },
    [partitions.map(({ name }) => name).join()],
  );
  return version.current;
}
