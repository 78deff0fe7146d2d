import { z } from 'zod';
import { INPUT_LIMITS } from '../protocol/limits.js';

/** The thread of messages and of the conversation when none is named. */
export const MAIN_THREAD = 'main';

const RULE = `a thread is named by a well-formed string of 1 to ${INPUT_LIMITS.threadLength} characters`;

export const threadSchema = z
  .string(RULE)
  .min(1, RULE)
  .max(INPUT_LIMITS.threadLength, RULE)
  .refine((thread) => thread.isWellFormed(), RULE);
