import { nameIfHandle } from '../shared/base/name-rule.js';

/** The fields of an input that take a partition or a list of them. A path may be a whole partition. */
const PARTITION_FIELDS = ['partition', 'partitions', 'paths'];
const MORE_PARTITION_FIELDS: Partial<Record<string, string>> = { 'context.share': 'to', 'context.build': 'state' };

/** An operation's input with each partition's name in place of its handle. `path` ends in the operation's name. */
export function withPartitionNames(path: string, input: unknown): unknown {
  if (typeof input !== 'object' || input === null) return input;
  const more = MORE_PARTITION_FIELDS[path.replace(/.*\//, '')];
  const changed = Object.entries(input).flatMap(([field, value]: [string, unknown]) => {
    if (field === 'steps' && path.endsWith('workspace.batch') && Array.isArray(value))
      return [
        [field, value.map((step) => (step?.input ? { ...step, input: withPartitionNames('', step.input) } : step))],
      ];
    if (typeof value !== 'object' || !(PARTITION_FIELDS.includes(field) || field === more)) return [];
    return [[field, Array.isArray(value) ? value.map(nameIfHandle) : nameIfHandle(value)]];
  });
  return changed.length === 0 ? input : { ...input, ...Object.fromEntries(changed) };
}
