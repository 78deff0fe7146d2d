import { SHARED } from '../../shared/base/names.js';
import type { presenceOperations } from '../../shared/protocol/operations/presence.js';
import { whoIsPresent } from '../../shared/protocol/presence.js';
import { memberView } from '../dispatch/context.js';
import type { Handlers } from '../dispatch/handler.js';
import { HttpPresence } from '../engine/http-presence.js';

export const presenceHandlers: Handlers<keyof typeof presenceOperations> = {
  'presence.list': ({ workspace }) => ({
    members: whoIsPresent(
      workspace.awareness.entries(SHARED).map(({ member, state }) => ({ member, state: JSON.parse(state) })),
    ),
  }),

  'presence.set'(context, { ttlMs, ...activity }) {
    HttpPresence.set(context.workspace, memberView(context).member(), activity, ttlMs);
  },
};
