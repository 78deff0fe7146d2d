import { MachineCleanup } from './features/machines/machine-cleanup.js';
import { MessageCleanup } from './features/messages/message-cleanup.js';
import { History } from './history.js';
import { Management } from './management.js';

/** The parts that a replica and the admin client both have. They work through `call`, and load neither zod nor Yjs. */
export const WORKSPACE_PARTS = [History, Management, MessageCleanup, MachineCleanup];

export interface WorkspaceParts extends History, Management, MessageCleanup, MachineCleanup {}
