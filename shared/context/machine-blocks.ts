import { LEDGER, SHARED } from '../protocol/names.js';
import { Partition } from '../state/partition.js';
import { declaredMachine, definitions } from '../workflow/declared.js';
import { machinePath, standing } from './article-blocks.js';
import { type Block, quoted } from './block.js';
import type { MemberView } from './view.js';

/** The machines that members have declared. Their names, states and events are a member's words, so they are quoted. */
export function machineBlocks(view: MemberView): Block[] {
  const ledger = new Partition(view.source(LEDGER));
  const shared = new Partition(view.source(SHARED));
  return definitions(ledger)
    .keys()
    .map((name) => {
      const machine = declaredMachine(ledger, shared, name);
      const text = `${name} ${standing(machine.state, machine.allowed(view.member()))}`;
      return {
        part: 'workflow',
        name,
        rank: 'focus',
        quotations: [quoted('machine', [definitions(ledger).entry(name).author()], text)],
        reads: [machinePath(`declared/${name}`)],
      };
    });
}
