export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString()} ${noun}${count === 1 ? '' : 's'}`;

/** `awaiting_feedback` as "Awaiting feedback". */
export const spoken = (name: string): string => name.charAt(0).toUpperCase() + name.slice(1).replaceAll('_', ' ');

export const asText = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value, null, 2));
