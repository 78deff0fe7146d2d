const utf8 = new TextEncoder();

function sizeOf(number: number): number {
  let size = 1;
  for (let rest = number; rest > 0x7f; rest = Math.floor(rest / 0x80)) size++;
  return size;
}

/**
 * Writes fields as lib0 reads them: a number as a `varUint`, and text or bytes after their length. lib0's own encoder
 * grows in steps and copies at the end, which for a whole partition takes as long as reading it from disk.
 */
export function pack(fields: readonly (number | string | Uint8Array)[]): Uint8Array {
  const encoded = fields.map((field) => (typeof field === 'string' ? utf8.encode(field) : field));
  let size = 0;
  for (const field of encoded) size += typeof field === 'number' ? sizeOf(field) : sizeOf(field.length) + field.length;
  const bytes = new Uint8Array(size);
  let at = 0;
  for (const field of encoded) {
    let rest = typeof field === 'number' ? field : field.length;
    for (; rest > 0x7f; rest = Math.floor(rest / 0x80)) bytes[at++] = 0x80 | (rest % 0x80);
    bytes[at++] = rest;
    if (typeof field === 'number') continue;
    bytes.set(field, at);
    at += field.length;
  }
  return bytes;
}
