import { describe } from 'vitest';
import { storeConformance } from '../server/storage/store-conformance.js';
import { MemoryStore } from './memory-store.js';

describe("the simulator's store", () => {
  storeConformance(() => {
    const store = new MemoryStore();
    return {
      open: () => store,
      damage: (what, stream) => store.damage(what, (row) => row.stream === stream),
      lose: (what, revision) => store.damage(what, (row) => row.revision === revision),
    };
  });
});
