// A large workspace, and a call of every operation on it. The benchmark of stalls and the test of memory both take
// this walk, and the test fails if an operation is missing from it.
import { connect, createAdmin } from 'coslate';
import { checkpointSteps } from './checkpoint-steps.js';
import { prose } from './prose.js';

export const WORKSPACE = 'large';
const MEMBERS = [
  { name: 'owner', role: 'owner', kind: 'human' },
  { name: 'agent' },
  { name: 'viewer', role: 'viewer' },
];
const OF_SERVER = /^(workspace\.(create|list|delete|fork|load)|webhook\..*|feed\.read)$/;
const MACHINE = { initial: 'open', transitions: [{ event: 'close', from: 'open', to: 'closed' }] };

const times = (count, make) => Array.from({ length: Math.ceil(count) }, (_, nth) => make(nth));
const byKey = (count, make) => Object.fromEntries(times(count, (nth) => [`key${nth}`, make(nth)]));
const item = (nth) => `${nth} `.padEnd(168, 'x');
const turn = (nth) => ({ role: nth % 2 ? 'assistant' : 'user', content: `Turn ${nth}, which says little.` });

/** The sizes at a scale of 1. */
const FULL = { items: 90_000, keys: 50_000, turns: 35_000, characters: 2_000_000, wide: 200_000, names: 10_000 };

export class Walk {
  #url;
  #tokens;
  #prose = prose(14);
  #sent = 0;
  #hash;

  constructor({ url, adminKey }, scale) {
    this.#url = url;
    this.#tokens = { admin: adminKey };
    this.sizes = Object.fromEntries(Object.entries(FULL).map(([name, size]) => [name, Math.ceil(size * scale)]));
    this.text = this.#prose.text(this.sizes.characters);
  }

  connect(member) {
    return connect({ url: this.#url, workspace: WORKSPACE, token: this.#tokens[member], timeoutMs: 600_000 });
  }

  /** Fills the workspace as agents do: with many small writes from replicas. */
  async fill() {
    const admin = createAdmin({ url: this.#url, adminKey: this.#tokens.admin });
    Object.assign(this.#tokens, (await admin.createWorkspace(WORKSPACE, { members: MEMBERS })).tokens);
    const { items, keys, turns, names } = this.sizes;
    const [agent, viewer] = [await this.connect('agent'), await this.connect('viewer')];
    const each = async (me, count, write) => {
      for (let nth = 0; nth < count; nth++) {
        write(nth);
        if (nth % 2000 === 0) await me.saved();
      }
      await me.saved();
    };
    await each(viewer, turns, (nth) => viewer.conversation().append(turn(nth)));
    await viewer.close();
    this.#hash = (await agent.shared.documents.upload('shot.png', new Blob([this.text]))).hash;
    agent.shared.text('long').append(this.text);
    agent.shared.text('tiny').append('hello world');
    await each(agent, items, (nth) => agent.shared.list('log').push(item(nth)));
    await each(agent, keys, (nth) => agent.shared.map('facts').set(`key${nth}`, { nth }));
    await each(agent, names, (nth) => agent.shared.value(`name${nth}`).set(nth));
    await each(agent, names / 10, (nth) => agent.shared.remember(`Note ${nth}: ${this.#prose.sentence()}`));
    await agent.close();
  }

  /** Runs an operation over HTTP, as its own request with its own id, and throws unless it succeeds. */
  async call(member, operation, input) {
    const path = OF_SERVER.test(operation) ? '' : `workspaces/${WORKSPACE}/`;
    const response = await fetch(`${this.#url}/v1/${path}${operation}`, {
      method: 'POST',
      headers: {
        authorization: `Bearer ${this.#tokens[member]}`,
        'content-type': 'application/json',
        'idempotency-key': `walk-${++this.#sent}`,
        // The server may be started again between two calls.
        connection: 'close',
      },
      body: JSON.stringify(input),
    });
    const answer = await response.json();
    if (!response.ok) throw new Error(`${operation}: ${answer.detail}`);
    return answer;
  }

  /** Gives each `{ operation, member, input, about }` in turn, and must be given its answer. `about` marks the heavy ones. */
  *steps() {
    const { items, keys, wide, names, characters } = this.sizes;
    const by =
      (member) =>
      (operation, input = {}, about = undefined) => ({ operation, member, input, about });
    const [admin, owner, agent, viewer] = ['admin', 'owner', 'agent', 'viewer'].map(by);
    const many = Math.min(10_000, names);

    const { revision: filled } = yield agent('workspace.head');
    yield agent('value.get', { name: 'name1' }, 'The first call, which loads the partition');
    yield owner('checkpoint.create', { name: 'filled' });
    yield agent('text.append', { name: 'tiny', text: '!' });
    yield agent(
      'text.rewrite',
      { name: 'tiny', read: filled, proposed: 'hello there' },
      'Rewrite a tiny text by revision',
    );
    yield* this.#access({ owner, agent });

    yield agent('state.list', {}, 'List the names');
    yield agent('state.read', {}, 'Read the whole partition');
    const value = byKey(wide, (nth) => nth);
    const { version } = yield agent('value.set', { name: 'wide', value }, 'Set a very wide value');
    yield agent('value.get', { name: 'wide' }, 'Get it');
    yield agent('value.swap', { name: 'wide', version, value: { ...value, more: 1 } }, 'Swap it');
    yield agent('value.delete', { name: 'wide' });
    yield agent('counter.add', { name: 'steps' });
    yield agent('counter.get', { name: 'steps' });
    yield agent('counter.reset', { name: 'steps' });
    yield agent('list.get', { name: 'log', from: items - 10 });
    yield agent('list.push', { name: 'log', items: times(many, (nth) => nth % 2) }, 'Push many items');
    yield agent('list.remove', { name: 'log', value: 1 }, 'Remove every other one of them');
    yield agent('map.get', { name: 'facts' });
    yield agent('map.set', { name: 'facts', entries: byKey(keys / 2, (nth) => nth) }, 'Set half the keys of the map');
    const pushes = times(1000, (nth) => ({
      operation: 'list.push',
      input: { name: 'batched', items: times(many / 200, () => nth) },
    }));
    yield agent('workspace.batch', { steps: pushes }, 'A batch of 1,000 steps');
    yield agent('events.append', { name: 'events', event: { n: 1 } });
    yield agent('events.get', { name: 'events' });

    const edited = this.text.replace(/\w+/g, (word) => (this.#prose.below(10) ? word : this.#prose.word()));
    const { revision: read } = yield owner('text.replace', {
      name: 'long',
      quote: this.text.slice(0, 60),
      replacement: 'First.',
    });
    yield agent('text.rewrite', { name: 'long', base: this.text, proposed: edited }, 'Rewrite the long text');
    yield owner('text.splice', { name: 'long', read, index: 0, text: 'Before it. ' }, 'Splice it as it was before');
    yield agent('text.stream', { name: 'long', text: 'More.' });
    yield agent('text.get', { name: 'long' });
    yield agent('text.blame', { name: 'long' });

    const sections = times(characters / 8000, (nth) => `## Part ${nth}\n\n${this.#prose.text(2000)}\n\n`);
    yield owner('article.send', { event: 'plan' });
    yield owner('article.import', { markdown: `# Title\n\n${sections.join('')}` }, 'Import a long article');
    yield* this.#article({ owner, agent });
    yield* this.#documents({ owner, agent });
    yield* this.#workflow({ agent });
    yield* this.#tasks({ agent, owner });
    yield* this.#ownContext({ agent, viewer }, many);
    yield agent('context.build', {}, 'Build a prompt');
    yield viewer('context.build', {}, 'Build one from a long conversation');
    yield owner('context.changes', { since: filled }, 'Tell what has changed');
    yield owner('workspace.wait', { since: filled, timeoutMs: 1 });
    yield* this.#sessions({ agent });
    yield* checkpointSteps(admin, this.text);

    yield agent('history.list', {}, 'List the history');
    yield agent('history.diff', { from: 'filled' }, 'Diff');
    yield agent('history.read', { at: 'filled' }, 'Read the past');
    yield agent('history.at', { at: 'filled' }, 'Send the past to a replica');
    yield agent('list.clear', { name: 'log' }, 'Clear the list');
    yield agent('map.clear', { name: 'facts' }, 'Clear the map');
    yield owner('history.revert', { member: 'agent', since: 'filled' }, 'Revert a member');
    yield agent('list.clear', { name: 'log' });
    yield owner('history.restore', { to: 'filled' }, 'Restore');
    yield admin('workspace.fork', { from: WORKSPACE, name: 'fork', private: true }, 'Fork');
    yield admin('workspace.list');
    // Its filter lets nothing through, so nothing is sent.
    const { id: webhook } = yield admin('webhook.create', { url: `${this.#url}/hook`, workspaces: ['none'] });
    yield admin('webhook.list');
    yield admin('webhook.delete', { id: webhook });
    yield admin('feed.read', { limit: 1000 });
    yield admin('workspace.delete', { name: 'fork' }, 'Delete the fork');
    const { files } = yield admin('workspace.snapshot', { private: true }, 'Take a snapshot');
    yield admin('workspace.load', { files, name: 'loaded' }, 'Load it');
    yield admin('workspace.delete', { name: 'loaded' });
    const state = { lists: { log: times(items, item) }, maps: { facts: byKey(keys, (nth) => nth) } };
    yield admin('workspace.create', { name: 'made', state }, 'Create a workspace with that list and map');
    const { revision: latest } = yield agent('checkpoint.list');
    yield admin('history.prune', { before: latest }, 'Prune');
    yield owner('checkpoint.delete', { name: 'filled' });
    yield viewer('partition.purge', { partition: 'private/viewer' }, 'A viewer purges its long conversation');
    yield owner('partition.purge', { partition: 'shared' }, 'Purge the partition');
    yield viewer('context.reset', {}, 'Reset a context');
    yield owner('member.remove', { name: 'viewer' });
  }

  *#access({ owner, agent }) {
    yield owner('workspace.configure', { humanApproval: false });
    yield owner('member.add', { name: 'guest' });
    yield owner('member.setRole', { name: 'guest', role: 'viewer' });
    yield owner('member.setDisplayName', { name: 'guest', displayName: 'A guest' });
    yield agent('member.self');
    yield agent('member.list');
    const { member } = yield owner('member.enroll', { subject: 'a user' });
    yield owner('member.find', { subject: 'a user' });
    yield owner('member.remove', { name: member.name });
    yield owner('member.listRemoved');
    yield owner('member.allow', { name: member.name });
    yield owner('team.add', { team: 'inner', members: ['agent', 'guest'] });
    yield owner('team.remove', { team: 'inner', members: ['guest'] });
    yield agent('team.list');
    yield owner('team.delete', { team: 'inner' });
    const { id } = yield agent('token.create', { member: 'agent' });
    yield agent('token.list');
    yield owner('token.setExpiry', { id, ttlMs: 60_000 });
    yield agent('token.revoke', { id });
    yield agent('presence.set', { status: 'working' });
    yield agent('presence.list');
    yield agent('usage.record', { inputTokens: 1 });
    yield agent('usage.get');
  }

  *#article({ owner, agent }) {
    yield agent('article.setTopic', { topic: 'Size' });
    yield agent('article.get');
    yield agent('article.export', {}, 'Export it');
    const { id: section } = yield agent('section.add', { title: 'Added' });
    yield agent('section.update', { section, title: 'Renamed' });
    yield agent('snippet.add', { section, source: 'a.md', content: 'Found.' });
    yield agent('section.fail', { section, status: (yield agent('section.get', { section })).status, message: 'No.' });
    yield agent('section.retry', { section });
    yield agent('section.deleteVersions', { keep: 1 });
    const { thread } = yield owner('feedback.add', { section, text: 'Why?' });
    yield agent('feedback.reply', { section, thread, text: 'Because.' });
    yield owner('feedback.resolve', { section, thread });
    yield agent('section.send', { section: 'part-0', event: 'submit' });
    yield* this.#review({ agent, owner }, section);
    yield agent('section.remove', { section });
    yield agent('section.restore', { section });
    yield agent('section.remove', { section });
  }

  *#documents({ owner, agent }) {
    const steps = times(Math.min(1000, this.sizes.names), (nth) => ({
      operation: 'document.create',
      input: { path: `notes/${nth}.md`, text: this.#prose.sentence() },
    }));
    yield agent('workspace.batch', { steps }, 'Create many documents');
    const { revision: read } = yield agent('document.create', { path: 'plan.md', text: 'Ship on Friday.' });
    yield agent('document.list', { glob: '**/*.md' }, 'List the documents');
    yield agent('document.grep', { pattern: 'not there' }, 'Search all texts for an exact one');
    yield agent('document.grep', { pattern: '(\\w+ ?)+!$', regex: true }, 'And for a regular expression');
    yield agent('document.rename', { path: 'notes', to: 'old/notes' }, 'Rename their folder');
    yield owner('document.approve', { path: 'plan.md', read });
    yield agent('document.saveVersion', { path: 'plan.md' });
    yield agent('document.get', { path: 'plan.md' });
    yield agent('document.deleteVersions', { path: 'plan.md', keep: 0 });
    yield agent('document.delete', { path: 'old', recursive: true }, 'Delete it');
    yield agent('document.undelete', { path: 'old/notes/0.md' });
    yield agent('document.upload', { path: 'again.png', hash: this.#hash });
    yield agent('document.stage', { hash: this.#hash });
    yield agent('document.copy', { from: { path: 'again.png' }, path: 'copy.png' });
    yield agent('document.download', { path: 'copy.png' });
  }

  *#review({ agent, owner }, section) {
    const base = 'Ship on Friday. Test the ferry.';
    yield agent('text.append', { section, text: base });
    const { group } = yield agent('text.suggest', { section, base, proposed: 'Ship on Monday. Test the tug.' });
    const { id } = yield agent('suggestion.add', { section, quote: 'Ship', proposed: 'Sail' });
    yield owner('suggestion.accept', { section, group });
    yield owner('suggestion.dismiss', { section, ids: [id] });
    const { thread } = yield owner('comment.add', { section, text: 'Which?', quote: 'Monday' });
    yield agent('comment.reply', { section, thread, text: 'The next.' });
    yield owner('comment.resolve', { section, thread });
    yield owner('comment.delete', { section, thread });
  }

  *#workflow({ agent }) {
    yield agent('machine.declare', { name: 'door', definition: MACHINE });
    yield agent('machine.send', { name: 'door', event: 'close' });
    yield agent('machine.get', { name: 'door' });
    yield agent('machine.list');
    yield agent('machine.deleteTransitions', { keep: 1 });
    yield agent('machine.delete', { finished: true });
    const { fence } = yield agent('claim.take', { name: 'job', ttlMs: 600_000, group: 'all' });
    yield agent('claim.renew', { fence });
    yield agent('claim.list');
    yield agent('claim.release', { fence });
    yield agent('once.begin', { key: 'step', ttlMs: 600_000 });
    yield agent('once.finish', { key: 'step', value: 1 });
    yield agent('once.get', { key: 'step' });
    yield agent('once.delete', { all: true });
    const items = times(Math.min(this.sizes.names, 2000), (nth) => ({
      namespace: ['docs'],
      key: `${nth}`,
      value: { text: item(nth) },
    }));
    yield agent('store.put', { items });
    yield agent('store.get', { namespace: ['docs'], key: '0' });
    yield agent('store.reindex');
    yield agent('store.search', { query: 'tide' });
    yield agent('store.namespaces');
    yield agent('claim.releaseGroup', { group: 'all' });
  }

  *#tasks({ agent, owner }) {
    const count = Math.min(this.sizes.names, 10_000);
    const tasks = times(count, (nth) => ({ id: `t${nth}`, title: item(nth), after: nth > 1 ? ['t0'] : [] }));
    yield agent('task.add', { tasks }, 'Add many tasks');
    yield agent('task.update', { id: 't0', review: 'human', input: this.text });
    const take = { id: 't0', ttlMs: 600_000 };
    for (const [move, input] of [['release'], ['handOver', { to: 'agent' }], ['fail', { reason: 'No.' }]]) {
      yield agent('task.take', take);
      yield agent(`task.${move}`, { id: 't0', ...input });
    }
    yield agent('task.list', { status: 'blocked', limit: 1000 }, 'List blocked tasks');
    yield agent('task.retry', { id: 't0' });
    for (const [move, input] of [['requestChanges', { text: 'Again.' }], ['approve']]) {
      yield agent('task.take', take);
      yield agent('task.finish', { id: 't0', result: this.text }, 'Finish with a large result');
      yield owner(`task.${move}`, { id: 't0', ...input });
    }
    yield agent('task.wait', { timeoutMs: 0 });
    yield agent('task.get', { id: 't0' });
    yield agent('task.comment', { id: 't1', text: 'Not needed.' });
    yield agent('task.cancel', { id: 't1' });
    yield agent('task.archive');
    yield owner('task.delete', { archived: true });
  }

  *#ownContext({ agent, viewer }, many) {
    yield agent('message.send', { to: 'viewer', content: 'Hello.' });
    yield agent('message.send', { everyone: true, content: 'Hello, all.' });
    yield viewer('inbox.list');
    yield viewer('conversation.receive');
    yield viewer('inbox.markRead');
    yield viewer('inbox.delete', { all: true });
    yield agent('message.delete', { all: true });
    yield viewer('conversation.get', {}, 'Read the long conversation');
    yield agent('conversation.append', { messages: times(many, turn) }, 'Append many turns');
    yield agent('context.share', { kind: 'conversation', to: 'shared' }, 'Share them');
    const { covers } = yield agent('conversation.older');
    yield agent('conversation.compact', { summary: 'They talked.', covers }, 'Compact them');
    yield agent('conversation.replace', { messages: times(many / 2, turn) }, 'Replace them');
    yield viewer('conversation.items', {}, 'Read its items');
    yield agent('conversation.record', { items: times(many, turn) }, 'Record many items');
    yield agent('conversation.pop');
    yield agent('goal.add', { id: 'goal', text: 'Finish.' });
    yield agent('goal.plan', { id: 'goal', steps: ['Begin.'] });
    yield agent('goal.setStatus', { id: 'goal', status: 'active' });
    yield agent('goal.list');
    yield agent('goal.remove', { id: 'goal' });
    yield agent('observation.add', { content: 'Seen.' });
    yield agent('observation.list');
    yield agent('memory.remember', { id: 'note', text: 'The tide is high.', partition: 'shared' });
    yield agent('memory.recall', { query: 'tide' }, 'Recall');
    yield agent('search', { query: this.text.slice(-200) }, 'Search');
    yield agent('memory.similar', { text: 'The tide is low.', partition: 'shared' });
    yield agent('memory.list', { partition: 'shared' });
    yield agent('memory.forget', { id: 'note', partition: 'shared' });
  }

  *#sessions({ agent }) {
    yield agent('session.create', { id: 'one', app: 'app', user: 'user' });
    yield agent('session.append', { id: 'one', event: { id: 'event', timestamp: 1 } });
    yield agent('session.get', { id: 'one' });
    yield agent('session.list');
    yield agent('session.settle', { through: 1 });
    yield agent('session.conflicts');
    yield agent('session.remember', { id: 'one', events: [{ id: 'event', timestamp: 1, text: 'Said.' }] });
    yield agent('session.deliver', { outbox: [] });
    yield agent('session.appState');
    const artifact = { session: 'one', filename: 'shot.png' };
    yield agent('artifact.save', { ...artifact, part: { inlineData: {} }, file: { hash: this.#hash, holds: 'bytes' } });
    yield agent('artifact.get', artifact);
    yield agent('artifact.versions', artifact);
    yield agent('artifact.list', { session: 'one' });
    yield agent('artifact.delete', artifact);
    yield agent('session.delete', { id: 'one' });
  }

  /** Takes every step. `around` is given each, and a function that runs it. */
  async run(around) {
    const steps = this.steps();
    for (let next = steps.next(); !next.done; ) {
      const { member, operation, input } = next.value;
      next = steps.next(await around(next.value, () => this.call(member, operation, input)));
    }
  }
}
