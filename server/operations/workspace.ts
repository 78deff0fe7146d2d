import { CoslateError } from '../../shared/protocol/errors.js';
import type { Parsed } from '../../shared/protocol/operations/table.js';
import type { workspaceOperations } from '../../shared/protocol/operations/workspace.js';
import { humanApproval } from '../../shared/workflow/article/machines.js';
import type { Context } from './context.js';
import type { Handlers } from './handler.js';

export function configure(context: Context, settings: Parsed<'workspace.configure'>): void {
  if (settings.humanApproval === undefined) return;
  const setting = humanApproval(context.ledger);
  if (setting.get() && !settings.humanApproval && context.caller.kind !== 'human') {
    throw new CoslateError('forbidden', 'Only a human or the admin key may turn human approval off.');
  }
  setting.set(settings.humanApproval);
}

export const workspaceHandlers: Handlers<keyof typeof workspaceOperations> = {
  'workspace.head': ({ workspace }) => ({ epoch: workspace.epoch }),

  'workspace.configure'(context, settings) {
    configure(context, settings);
    return {};
  },
};
