import fc from 'fast-check';
import * as decoding from 'lib0/decoding';
import * as encoding from 'lib0/encoding';
import { expect, test } from 'vitest';
import { pack, readText } from '../../../shared/protocol/pack.js';

test('packed fields are the bytes that lib0 writes', () => {
  const field = fc.oneof(
    fc.maxSafeNat(),
    fc.nat(300),
    fc.string({ unit: 'binary' }),
    fc.uint8Array({ maxLength: 300, size: 'max' }),
  );
  fc.assert(
    fc.property(fc.array(field), (fields) => {
      const expected = encoding.encode((encoder) => {
        for (const one of fields) {
          if (typeof one === 'number') encoding.writeVarUint(encoder, one);
          else if (typeof one === 'string') encoding.writeVarString(encoder, one);
          else encoding.writeVarUint8Array(encoder, one);
        }
      });
      expect(pack(fields)).toEqual(expected);
    }),
    { seed: 1 },
  );
});

test('a text is read as lib0 reads it, whole, cut short or damaged', () => {
  const outcome = (read: typeof readText, bytes: Uint8Array) => {
    const decoder = decoding.createDecoder(bytes);
    try {
      return [read(decoder), decoder.pos];
    } catch {
      return 'unreadable';
    }
  };
  for (const text of ['', 'shared', 'twelve chars', 'thirteen char', 'marée', '\uFEFFa', 'x'.repeat(200)]) {
    const whole = pack([text, 1]);
    const changed = [...whole.keys()].flatMap((at) => [whole.slice(0, at), whole.with(at, 0x80), whole.with(at, 3)]);
    expect(outcome(readText, whole)).toEqual([text, whole.length - 1]);
    for (const bytes of changed) expect(outcome(readText, bytes)).toEqual(outcome(decoding.readVarString, bytes));
  }
});
