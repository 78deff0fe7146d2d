import { create, real53 } from 'lib0/prng';

/** Seeded filler text, whose words follow Zipf's law. */
export function prose(seed) {
  const generator = create(seed);
  const below = (limit) => Math.floor(real53(generator) * limit);
  const word = () => (Math.floor(5000 ** real53(generator)) * 7919).toString(36).replace(/\d/g, (n) => 'aeiouaeiou'[n]);
  const words = (count) => Array.from({ length: count }, word).join(' ');
  const sentence = () => `T${words(6 + below(14))}.`;
  const text = (length) => {
    let all = '';
    while (all.length < length) all += sentence() + (below(6) === 0 ? '\n\n' : ' ');
    return all.slice(0, length);
  };
  return { below, word, words, sentence, text };
}

/** What an agent's step adds to its state: 1 kB. */
export const finding = (step) => ({ step, text: prose(step + 1).text(1000) });
