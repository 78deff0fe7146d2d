import fc from 'fast-check';
import * as encoding from 'lib0/encoding';
import { expect, test } from 'vitest';
import { pack } from '../../shared/protocol/pack.js';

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
