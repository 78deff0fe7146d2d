const repairs: (() => void)[] = [];

export function repair(): void {
  for (const undo of repairs.splice(0)) undo();
}

/** Puts a bug into one method of the product, until `repair`. */
// biome-ignore lint/suspicious/noExplicitAny: only `any` matches a method of every signature.
export function tamper<K extends string, T extends Record<K, (...input: any[]) => unknown>>(
  target: T,
  method: K,
  bug: (self: T, real: T[K], ...input: Parameters<T[K]>) => ReturnType<T[K]>,
): void {
  const real = target[method];
  // The bug has the signature of the method, and so has the method once it is bound.
  target[method] = function (this: T, ...input: Parameters<T[K]>) {
    return bug(this, real.bind(this) as T[K], ...input);
  } as T[K];
  repairs.push(() => {
    target[method] = real;
  });
}
