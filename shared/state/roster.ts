import type { Member } from '../base/names.js';
import type { Handles } from './handles.js';

/** The ledger's copy of the members, by name. The directory decides who they are, and this shows it to every replica. */
export const rosterIn = (ledger: Pick<Handles, 'map'>) => ledger.map<Omit<Member, 'name'>>('members');
