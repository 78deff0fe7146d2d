import { z } from 'zod';

/** The thread of messages and of the conversation when none is named. */
export const MAIN_THREAD = 'main';

const RULE = 'a thread is named by a well-formed string of 1 to 256 characters';

export const threadSchema = z
  .string(RULE)
  .min(1, RULE)
  .max(256, RULE)
  .refine((thread) => thread.isWellFormed(), RULE);
