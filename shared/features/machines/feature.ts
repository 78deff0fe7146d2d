import { rootName } from '../../base/roots.js';
import type { Feature } from '../../protocol/feature.js';
import { MACHINES } from './machine.js';
import { machineOperations } from './operations.js';
import { machinesPrompt } from './prompt.js';

export const machinesFeature = {
  operations: machineOperations,
  roots: [{ in: 'ledger', root: rootName('map', MACHINES), decisive: true }],
  prompt: machinesPrompt,
} satisfies Feature;
