// biome-ignore-all lint/style/noRestrictedGlobals: these only convert times, and read no clock

/** ISO 8601 in UTC, to the second. A clock that is far off, or a stock client, may have given a time that has none. */
export const isoTime = (time: number | undefined): string | undefined =>
  new Date(time ?? Number.NaN).toJSON()?.replace(/\.\d+Z$/, 'Z');

/** Reads an ISO 8601 date, with or without a time. Without a zone it is in UTC. */
export function parseIsoTime(text: string): number | undefined {
  const time = /^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(text.replace(/[T ][\d:.]+$/, '$&Z')) : Number.NaN;
  return Number.isNaN(time) ? undefined : time;
}

/** A `Date` as milliseconds since 1970. Anything else is given back as it is. */
export const timeOf = (given: unknown): unknown => (given instanceof Date ? given.getTime() : given);
