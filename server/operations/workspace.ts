import { CoslateError } from '../../shared/base/errors.js';
import type { Settings, workspaceOperations } from '../../shared/protocol/operations/workspace.js';
import type { Context } from '../dispatch/context.js';
import type { Handlers } from '../dispatch/handler.js';

export interface SettingHooks {
  /** For each setting of a workspace that belongs to the feature, the function that stores it. */
  readonly settings?: {
    readonly [Name in keyof Settings]: (context: Context, value: NonNullable<Settings[Name]>) => void;
  };
}

export function configure(context: Context, given: Settings, hooks: readonly SettingHooks[]): void {
  for (const [name, value] of Object.entries(given)) {
    if (value === undefined) continue;
    const store = hooks.flatMap(({ settings = {} }) => Object.entries(settings)).find(([own]) => own === name)?.[1];
    if (!store)
      throw new CoslateError('invalid_input', `No feature of this server has the setting "${name}". Leave it out.`);
    // The value and the function belong to one name.
    store(context, value as never);
  }
}

export const workspaceHandlers = (hooks: readonly SettingHooks[]): Handlers<keyof typeof workspaceOperations> => ({
  'workspace.head': ({ workspace }) => ({ epoch: workspace.epoch }),

  'workspace.configure'(context, settings) {
    configure(context, settings, hooks);
  },
});
