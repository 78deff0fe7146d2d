import { LEDGER, SHARED } from '../../base/names.js';
import { pathOf } from '../../protocol/paths.js';
import { Handles } from '../../state/handles.js';
import type { PromptHooks } from '../prompt/hooks.js';
import { quoted } from '../prompt/quotation.js';
import { over } from '../prompt/series.js';
import { DECLARED, declaredMachine, definitions } from './declared.js';
import { MACHINES } from './machine.js';

export const machinePath = (key: string): string => pathOf(LEDGER, MACHINES, key);

/** The end of a sentence that says which state a machine is in, and which events the member may send. */
export const describeState = (state: string, allowed: readonly string[]): string =>
  `is ${state}. ${allowed.length > 0 ? `You may send: ${allowed.join(', ')}.` : 'You may send no event.'}`;

/** Only so many machines go ahead of unread messages. */
const URGENT_MACHINES = 10;

/** The machines that members have declared. Their names, states and events are a member's words, so they are quoted. */
export const machinesPrompt: PromptHooks = {
  contribute({ view, wants }) {
    if (!wants('workflow')) return {};
    const ledger = new Handles(view.source(LEDGER));
    const shared = new Handles(view.source(SHARED));
    const urgent = new Set<string>();
    const machines = over(definitions(ledger).keys(), (name) => {
      const machine = declaredMachine(ledger, shared, name);
      const allowed = machine.allowed(view.member());
      if (allowed.length > 0 && urgent.size < URGENT_MACHINES) urgent.add(name);
      const text = `${name} ${describeState(machine.state, allowed)}`;
      return {
        part: 'workflow',
        name,
        rank: urgent.has(name) ? 'focus' : allowed.length > 0 ? 'outline' : 'state',
        quotations: [quoted('machine', [definitions(ledger).entry(name).author()], text)],
        reads: [machinePath(DECLARED + name)],
      };
    });
    return { entries: [{ part: 'workflow', name: 'machines', rank: 'focus', from: 'start', ...machines }] };
  },
};
