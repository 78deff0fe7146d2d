import { expect } from 'vitest';
import type { Partition, Replica } from '../../client/index.js';
import { callAs } from './http-caller.js';
import { settle, type World } from './world.js';

export const HIDDEN = ['private/analyst', 'team/inner'];
export const MARKER = /hidden[a-z]+/g;

/** Puts a marker of its own in every place where something private can lie, and gives the markers. */
export async function plant(world: World, analyst: Replica, mate: Replica): Promise<string[]> {
  const markers: string[] = [];
  const mark = (place: string) => markers[markers.push(`hidden${place}`) - 1] ?? '';
  const fill = async (partition: Partition, kind: string) => {
    const at = (place: string) => mark(kind + place);
    partition.value('doc').set(at('overwritten'));
    await analyst.saved();
    partition.value('doc').set(at('value'));
    partition.value(at('name')).set(1);
    partition.counter(at('counter')).add(1);
    partition.list('doc').push(at('item'));
    partition.map('doc').set(at('key'), at('entry'));
    partition.text('doc').append(`tide ${at('text')}`);
    await partition.text(at('streamname')).stream([at('stream')]);
    const document = await partition.documents.create(`${at('firstpath')}.md`, `tide ${at('approved')}`);
    await document.approve(document.get());
    await document.rewrite(() => `tide ${at('document')}`);
    document.comments.add(at('comment'), 'tide');
    document.suggestions.add('tide', at('suggestion'), { note: at('reason') });
    await document.rename(`${at('path')}.md`);
    await (await partition.documents.create(at('deletedpath'), at('deleted'))).delete();
    await partition.documents.upload(`${at('filename')}.png`, new Blob([at('file')]), { type: `image/${at('type')}` });
    await partition.documents.upload('doc.png', new Blob([at('image')]));
    partition.remember(`tide ${at('note')}`, { tags: [at('tag')], source: at('source') });
    partition.doc.getMap('foreign').set('doc', at('foreign'));
    await analyst.once(at('stepkey'), () => at('step'), { partition });
    await callAs(world, 'analyst')('events.append', { partition: partition.name, name: 'doc', event: at('event') });
    analyst.presence.awareness(partition.name).setLocalStateField('note', at('awareness'));
  };
  await fill(analyst.private, 'private');
  await fill(analyst.team('inner'), 'team');
  const chat = analyst.conversation(mark('thread'));
  chat.append({ role: 'system', content: mark('system') }, { role: 'user', content: mark('user') });
  analyst.conversation().recordTool({ name: mark('tool'), input: mark('input'), result: mark('result') });
  analyst.goals.add(mark('goal'), { steps: [mark('plan')] });
  analyst.observations.add(mark('observation'), { source: mark('seenat') });
  analyst.temp.value('doc').set('hiddentemp');
  await mate.send({ to: 'analyst', thread: mark('subject'), content: mark('received') });
  await analyst.send({ to: 'mate', content: mark('sent') });
  await analyst.send({ team: 'inner', content: mark('toteam') });
  // A refusal may quote private text, and must do so only to its caller.
  await expect(analyst.private.text('doc').replace('hiddenquotation', '')).rejects.toMatchObject({ code: 'no_match' });
  await settle(analyst, mate);
  return markers;
}
