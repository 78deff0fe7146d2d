import type { Source } from '../../client/demo/index.js';

export const TIDE_TOPIC = 'How tides work';

/** A small folder with the clutter of real ones. */
export const tideSources: Source[] = [
  {
    path: 'README.md',
    text: `# Tides :ocean:

[![build](https://example.com/badge.svg)](https://example.com/ci)

<p align="center">A banner</p>

Tides are the regular rise and fall of the sea. Most coasts see two high tides a day, as the
[almanac][book] and our [notes](docs/notes.txt) both record.

## Contents

- [Causes](#causes)
- [Prediction](#prediction)

## 1. What causes tides

The Moon pulls hardest on the water nearest to it, which raises a bulge. A second bulge forms on the far side, where
the pull is weakest. The Earth turns through both of them, so a tide returns about every twelve hours.

## 2. Spring and neap tides

When Sun and Moon line up, their pulls add and the range grows: these are spring tides. At right angles they partly
cancel, giving the gentle neap tides. For the dates, see [the calendar](calendar.md).

## 3. Predicting tides

A prediction adds up waves of known period, each fitted to years of readings from one harbour gauge. To predict the
height of the tide at noon, call:

\`\`\`js
predict('Dover', '12:00');
\`\`\`

## License

Tides is released under the MIT licence, and comes with no warranty of any kind.

[book]: https://example.com/almanac
`,
  },
  {
    path: 'docs/notes.txt',
    text: `Tides in estuaries

    A narrowing estuary squeezes the incoming tide into a wave, called a bore, that runs upstream against the river.
    Surfers ride the largest bores for several kilometres before they fade.
`,
  },
  { path: 'docs/bread.md', text: '# Bread\n\nKnead the dough for ten minutes, then let the dough rest overnight.\n' },
];
