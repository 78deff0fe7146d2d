import { z } from 'zod';
import { conditionSchema } from '../condition.js';
import { INPUT_LIMITS } from '../limits.js';
import { kindSchema, partitionSchema, roleSchema } from '../names.js';
import { nothing, type Operation } from './operation.js';

export const MAX_WAIT_MS = INPUT_LIMITS.waitMs;

/** What a replica learns from its connection. */
export const statelessOperations = {
  'member.self': {
    summary: 'Say who you are, and which partitions you may read and write.',
    access: 'member',
    effect: 'read',
    input: nothing,
    output: z.object({
      workspace: z.string(),
      name: z.string(),
      role: roleSchema,
      kind: kindSchema,
      partitions: z.array(z.object({ name: partitionSchema, writable: z.boolean() })),
    }),
  },
  'workspace.wait': {
    summary: 'Wait until something that you may read has changed. Pass "next" as "since" the next time.',
    access: 'member',
    effect: 'read',
    input: z.strictObject({
      since: conditionSchema.shape.revision.optional().describe('The revision that you read. By default, now.'),
      paths: conditionSchema.shape.reads.describe('Only this state, such as "shared:notes" or "team/editors".'),
      own: z.boolean().default(true).describe('Whether your own changes count.'),
      timeoutMs: z.int().min(0).max(MAX_WAIT_MS).default(25_000),
    }),
    output: z.object({
      changed: z.array(z.string()).describe('The paths that changed. It is empty if the time ran out.'),
      next: z.int(),
    }),
  },
  'memory.list': {
    summary: 'Read a page of the notes in a partition, oldest first. There is more while "next" is below "length".',
    access: 'member',
    effect: 'read',
    input: z.strictObject({
      partition: partitionSchema.optional().describe('By default your private partition.'),
      from: z.int().nonnegative().default(0),
      limit: z.int().min(1).max(INPUT_LIMITS.pageLength).default(100),
    }),
    output: z.object({
      notes: z.array(
        z.object({
          id: z.string(),
          text: z.string(),
          tags: z.array(z.string()).readonly(),
          source: z.string().optional(),
          time: z.number(),
          author: z.string(),
        }),
      ),
      next: z.int(),
      length: z.int(),
    }),
  },
} as const satisfies Record<string, Operation>;
