import * as Y from 'yjs';
import type { Replica } from '../../client/replica.js';
import type { Agent } from './agent.js';
import { DEEDS, RARE_DEEDS } from './deeds.js';
import type { Mark } from './marks.js';
import type { Scenario } from './simulate.js';
import type { World } from './world.js';

const weaveOf = (me: Replica) => me.shared.text('weave');

/** What a stock Yjs program keeps: a map that several write, rich text and nested types. */
function foreignContent(doc: Y.Doc) {
  return [doc.getMap('plain').toJSON(), doc.getXmlFragment('page').toString(), doc.getText('rich').toDelta()];
}

function editForeign({ world: { random } }: Agent, { shared }: Replica): void {
  // Unlike an edit of the Y.Doc, this throws if the replica may not write.
  shared.counter('edits').add(1);
  const { doc } = shared;
  const [plain, page, rich] = [doc.getMap('plain'), doc.getXmlFragment('page'), doc.getText('rich')];
  const key = random.pick(['a', 'b']);
  const paragraph = page.get(random.below(page.length + 1));
  const words = paragraph instanceof Y.XmlElement ? paragraph.get(0) : undefined;
  random.pick([
    () => plain.set(key, random.below(100)),
    () => plain.delete(key),
    () => {
      const added = new Y.XmlElement('p');
      added.insert(0, [new Y.XmlText('new')]);
      page.insert(random.below(page.length + 1), [added]);
    },
    () => page.length > 0 && page.delete(random.below(page.length)),
    () => paragraph instanceof Y.XmlElement && paragraph.setAttribute(key, `${random.below(100)}`),
    () => words instanceof Y.XmlText && words.insert(random.below(words.length + 1), 'w'),
    () => words instanceof Y.XmlText && words.delete(0, Math.min(2, words.length)),
    () => rich.insert(random.below(rich.length + 1), 'rich', { bold: random.chance(0.5) || null }),
    () => rich.delete(0, Math.min(3, rich.length)),
  ])();
}

/** The usual deeds on partitions so small that they are compacted again and again, while members are offline. */
export function compacting(world: World): Scenario {
  const { random, model, trace, network } = world;
  world.limits = { partitionItems: random.pick([120, 200]) };
  /** Each character of the weave is written once. These are their writes, those deleted, and what writers have seen. */
  const written = new Map<string, Mark>();
  const deleted = new Set<string>();
  const seen: string[] = [];

  function weave(agent: Agent, me: Replica): void {
    const text = weaveOf(me);
    const before = text.get();
    const [index, count] = [random.below(before.length + 1), random.below(4)];
    const added = String.fromCharCode(0x4e00 + written.size, 0x4e01 + written.size);
    agent.merge('other', 'shared', (mark) =>
      me.transact(() => {
        text.splice(index, count, added);
        me.shared.value('woven').set(mark.text);
        for (const character of added) written.set(character, mark);
        for (const character of before.slice(index, index + count)) deleted.add(character);
      }),
    );
    if (!agent.hasStorage) seen.push(text.get());
  }

  const churn: (typeof DEEDS)[string] = (_agent, _me, partition) => {
    for (let left = 10 + random.below(15); left > 0; left--) {
      partition.value('status').set(left);
      partition.counter('steps').add(1);
      if (left % 3 === 0) partition.map('jobs').set(`job ${random.below(30)}`, left);
      if (left % 4 === 0) partition.map('jobs').clear();
      if (left % 5 === 0) partition.list('queue').push(left);
      if (left % 7 === 0) partition.list('queue').remove(() => random.chance(0.7));
    }
  };
  const edit = (agent: Agent, me: Replica): void => {
    for (let left = 2 + random.below(8); left > 0; left--) random.pick([weave, weave, editForeign])(agent, me);
  };
  const offline: (typeof DEEDS)[string] = async (agent, me, partition) => {
    network.isolate(agent.process, 100 + random.below(1500));
    for (let left = 1 + random.below(3); left > 0; left--) {
      edit(agent, me);
      await DEEDS[random.pick(['push', 'set', 'type', 'transact'])]?.(agent, me, partition);
      await agent.process.sleep(random.below(200));
    }
  };
  const usual = Object.entries({ ...DEEDS, ...RARE_DEEDS }).filter(([name]) =>
    random.chance(name in RARE_DEEDS ? 0.2 : 0.35),
  );
  const often = Object.entries({ churn, edit, 'go offline': offline }).flatMap(([name, deed]) =>
    [1, 2, 3, 4].map((nth) => [`${name} ${nth}`, deed] as const),
  );

  return {
    setUp: [],
    deeds: Object.fromEntries([...usual, ...often]),
    check(me) {
      const logged = model.docs.get('shared');
      if (
        logged &&
        JSON.stringify(foreignContent(me.shared.doc), sorted) !== JSON.stringify(foreignContent(logged), sorted)
      )
        trace.broke('convergence', `${me.member.name}'s own Yjs types differ from the log.`);
      if (model.rewound.has('shared')) return;
      const text = weaveOf(me).get();
      for (const [character, mark] of written) {
        if (mark.revision !== undefined && !deleted.has(character) && !text.includes(character))
          trace.broke('no silent loss', `A character that came with ${mark.text} is gone.`);
      }
      for (const view of seen) {
        const places = [...view].map((character) => text.indexOf(character)).filter((place) => place >= 0);
        if (places.some((place, nth) => place < (places[nth - 1] ?? 0)))
          trace.broke('convergence', `A writer saw ${view}, which is in another order in ${text}.`);
      }
    },
  };
}

function sorted(_key: string, value: unknown): unknown {
  return value?.constructor === Object ? Object.fromEntries(Object.entries(value).sort()) : value;
}
