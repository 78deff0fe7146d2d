// This file loads no zod, since the admin client uses it.

type Named = string | { readonly id: string };

/** A message, its id, or a list of either. */
export type WhichMessages = Named | readonly Named[];

export const idsOf = (which: WhichMessages): string[] =>
  [which].flat().map((one) => (typeof one === 'string' ? one : one?.id));

const areNamed = (which: unknown): which is WhichMessages =>
  typeof which === 'string' || Array.isArray(which) || (typeof which === 'object' && which !== null && 'id' in which);

/** The input of an operation that deletes messages, from the messages themselves or from conditions. */
export const selectionOf = <S extends object>(which: WhichMessages | S): S | { ids: string[] } =>
  areNamed(which) ? { ids: idsOf(which) } : which;
