/** Anything that JSON text can hold. It has no `undefined`, `NaN`, `Date` or instance of a class. */
export type Json = null | boolean | number | string | readonly Json[] | { readonly [key: string]: Json };

/** What a read returns: `T`, read-only all the way down. */
export type Frozen<T> = Json extends T ? T : T extends object ? { readonly [K in keyof T]: Frozen<T[K]> } : T;

/**
 * What a write takes: a `T`, or a reading of one. Where `T` is any JSON it takes any object, since TypeScript never
 * counts an interface as JSON. The write itself checks it.
 */
export type Writable<T> = T | Frozen<T> | (Json extends T ? object : never);
