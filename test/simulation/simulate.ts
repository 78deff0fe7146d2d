import type { Replica } from '../../client/replica.js';
import type { Result } from '../../shared/protocol/operations/table.js';
import { Agent } from './agent.js';
import { checkAccounts, checkConverged, matchesLog } from './checks.js';
import { DEEDS, MACHINE, RARE_DEEDS } from './deeds.js';
import { Editor } from './editor.js';
import { Server } from './server.js';
import type { Trace } from './trace.js';
import { NAMES, TEAM, WORKSPACE, World } from './world.js';

/** Short runs are cheap and easy to read, and long ones reach states that short ones cannot. */
const STEPS = [12, 12, 20, 20, 50];
/** How long, on the simulated clock, everything has to come to rest once the faults have stopped. */
const PATIENCE_MS = 120_000;

/** A member's machine, which may have storage. */
interface Seat {
  readonly name: string;
  readonly device?: Map<string, Uint8Array>;
  agent?: Agent;
}

/** What the members of a run work on, in place of the usual handles. */
export interface Scenario {
  /** Requests with the admin key that come first. */
  readonly setUp: readonly (readonly [name: string, input: object])[];
  readonly deeds: typeof DEEDS;
  /** Checks a replica at rest. */
  check(me: Replica): void;
}

class Run {
  readonly world: World;
  readonly #seats: Seat[];
  readonly #scenario: Scenario | undefined;
  #server: Server;
  #editor: Editor | undefined;
  #administering = 0;

  constructor(seed: number, scenario?: (world: World) => Scenario) {
    const world = new World(seed);
    this.world = world;
    this.#scenario = scenario?.(world);
    this.#seats = NAMES.map((name) => ({ name }));
    if (world.random.chance(0.4)) this.#seats.push({ name: world.random.pick(NAMES), device: new Map() });
    this.#server = new Server(world, (server) => {
      this.#server = server;
    });
  }

  async play(): Promise<void> {
    const { random, trace, weather, clock } = this.world;
    await this.#finish('the setup', this.#setUp());
    for (const seat of this.#seats) this.#start(seat);
    await this.#rest();

    // A run that has only some kinds of event goes deeper into each than one that has them all.
    const some = <T>(table: Record<string, T>, share: number) =>
      Object.entries(table).filter(() => random.chance(share));
    const deeds = this.#scenario ? some(this.#scenario.deeds, 0.7) : [...some(DEEDS, 0.5), ...some(RARE_DEEDS, 0.12)];
    const events = some(this.#events, 0.45);
    const paceMs = random.pick([2, 20, 80]);
    weather.diskFaults = random.pick([0, 0.05, 0.15]);
    for (let left = random.pick(STEPS); left > 0 && !trace.violation; left--) {
      if (events.length > 0 && random.chance(0.3)) {
        const [name, event] = random.pick(events);
        trace.note(name);
        event();
      } else if (deeds.length > 0) this.#act(random.pick(this.#seats), ...random.pick(deeds));
      let due = false;
      clock.after(random.chance(0.3) ? 0 : random.delay(paceMs), () => {
        due = true;
      });
      await this.#until('the next step', () => due);
    }

    weather.diskFaults = 0;
    trace.note('calm');
    await this.#rest();
    await this.#check();
    this.#server.process.kill();
  }

  readonly #events: Record<string, () => unknown> = {
    cut: () => this.world.network.cut(),
    crash: () => this.#server.process.kill(),
    'shut down': () => this.#server.shutDown(),
    'kill a client': () => this.#start(this.world.random.pick(this.#seats)),
    'close a client': () => {
      const { agent } = this.world.random.pick(this.#seats);
      agent?.attempt('close', () => agent.me?.close({ timeoutMs: this.world.random.pick([10, 5000]) }));
    },
    'change a role': () =>
      this.#administer('member.setRole', { name: this.#anyone(), role: this.world.random.pick(['viewer', 'owner']) }),
    'change the team': () =>
      this.#administer(this.world.random.pick(['team.add', 'team.remove']), { team: TEAM, members: [this.#anyone()] }),
    'start the team anew': async () => {
      await this.#administer('team.delete', { team: TEAM });
      await this.#administer('team.add', { team: TEAM, members: [this.#anyone(), this.#anyone()] });
    },
    'replace a member': async () => {
      const name = this.#anyone();
      await this.#administer('member.remove', { name });
      await this.#administer('member.add', { name });
    },
    'replace a token': async () => {
      const member = this.#anyone();
      const [old] = [...this.world.model.latest.tokens.values()].filter((token) => token.member === member);
      await this.#administer('token.create', { member });
      if (old) await this.#administer('token.revoke', { id: old.id });
    },
    'let a token expire': async () => {
      const { random, clock } = this.world;
      const seat = random.pick(this.#seats);
      await this.#administer('token.create', { member: seat.name, ttlMs: 20 + random.below(400) });
      this.#start(seat);
      clock.after(random.below(400), () => this.#administer('token.create', { member: seat.name }));
    },
    prune: () => this.#administer('history.prune', { before: Math.max(1, this.world.model.revision - 3) }),
    'stock write': () => this.#openEditor().write(),
    'stock typing': () => this.#openEditor().type(),
    'stock write under a foreign id': () => {
      const editor = this.#openEditor();
      const other = this.#seats.find(({ name, device }) => name !== editor.member && !device)?.agent?.me;
      if (other) editor.writeAs(other);
    },
  };

  #anyone(): string {
    return this.world.random.pick(NAMES);
  }

  #openEditor(): Editor {
    if (this.#editor?.process.alive && !this.#editor.spoiled) return this.#editor;
    const member = this.#anyone();
    const partition = this.world.random.pick(['shared', 'shared', `team/${TEAM}`, `private/${member}`]);
    this.#editor = new Editor(this.world, member, partition);
    return this.#editor;
  }

  #start(seat: Seat): void {
    seat.agent?.process.kill();
    seat.agent = new Agent(this.world, seat.name, seat.device);
  }

  #act(seat: Seat, name: string, deed: (typeof DEEDS)[string]): void {
    const { agent } = seat;
    if (!agent?.running) this.#start(seat);
    if (!agent?.running || !agent.me) return;
    const { me } = agent;
    const { random, trace, model } = this.world;
    const partition = random.pick(['shared', ...me.partitions.filter((held) => held !== 'ledger')]);
    trace.note(
      name,
      `by ${seat.name}${seat.device ? ' (stored)' : ''} in ${partition}, from mark ${model.marks.all.length}`,
    );
    agent.attempt(name, () => deed(agent, me, me.partition(partition)));
  }

  async #setUp(): Promise<void> {
    const members = NAMES.map((name, index) => ({ name, role: index === 0 ? 'owner' : 'editor' }));
    const input = { name: WORKSPACE, members, teams: { [TEAM]: NAMES.slice(0, 2) } };
    const answer = await this.#server.dispatcher.executeOnRegistry(this.#server.registry, {
      name: 'workspace.create',
      input,
    });
    if (answer.error) throw new Error(answer.error.message);
    // It is the answer to that operation.
    for (const { member, token } of (answer.output as Result<'workspace.create'>).tokens)
      this.world.tokens.set(member, token ?? '');
    await this.#administer('machine.declare', MACHINE);
    for (const [name, input] of this.#scenario?.setUp ?? []) await this.#administer(name, input);
  }

  /** Hands out any token that the answer holds. */
  async #administer(name: string, input: object): Promise<void> {
    this.world.trace.note(`admin ${name}`, JSON.stringify(input));
    this.#administering++;
    const answer = await this.#server.administer(name, input);
    this.#administering--;
    if (answer && !answer.error && 'token' in answer.output && 'member' in answer.output)
      this.world.tokens.set(String(answer.output.member), String(answer.output.token));
  }

  get #agents(): Agent[] {
    return this.#seats.flatMap(({ agent }) => agent ?? []);
  }

  /** Waits until nobody is waiting for anything. */
  #rest(): Promise<void> {
    const busy = ({ pending, me, running }: Agent) =>
      pending.size > 0 || (running && (me?.status !== 'connected' || me.hasUnsaved));
    return this.#until(
      'rest',
      () => this.#administering === 0 && this.#server.process.alive && !this.#agents.some(busy),
    );
  }

  async #check(): Promise<void> {
    const { world } = this;
    const { clock, model, trace } = world;
    // A device's next run owes an account of the writes that it holds.
    for (const seat of this.#seats) if (seat.device && !seat.agent?.running) this.#start(seat);
    await this.#rest();
    const editor = this.#editor;
    const caughtUp = () =>
      !editor?.process.alive || (!editor.spoiled && matchesLog(world, editor.partition, editor.doc));
    if (!(await clock.run(caughtUp, PATIENCE_MS))) trace.broke('convergence', 'The stock client differs from the log.');

    // A newcomer shows what the server holds. Claims run out, and frames of the dead still arrive, so the log may move.
    const seat = { name: this.#anyone() };
    this.#seats.push(seat);
    this.#start(seat);
    for (let revision = -1; revision !== model.revision && !trace.violation; ) {
      await this.#rest();
      revision = model.revision;
      for (const agent of this.#agents) if (agent.running) agent.attempt('refresh', () => agent.me?.refresh());
      await this.#rest();
    }
    if (trace.violation) return;
    const replicas = this.#agents.flatMap(({ running, me }) => (running && me) || []);
    checkConverged(world, replicas);
    for (const me of replicas) this.#scenario?.check(me);
    checkAccounts(world);
  }

  async #finish(what: string, work: Promise<void>): Promise<void> {
    let done = false;
    const ended = work.finally(() => {
      done = true;
    });
    await Promise.all([this.#until(what, () => done), ended]);
  }

  async #until(what: string, done: () => boolean): Promise<void> {
    const { clock, trace } = this.world;
    if (await clock.run(() => trace.violation !== undefined || done(), PATIENCE_MS)) return;
    const waiting = this.#agents.map(
      ({ name, me, pending }) => `${name} is ${me?.status} with [${[...pending].map(({ what }) => what)}]`,
    );
    trace.broke('progress', `Waited in vain for ${what}: ${waiting.join('; ')}.`);
  }
}

/** Plays the run that a seed stands for. */
export async function simulate(seed: number, scenario?: (world: World) => Scenario): Promise<Trace> {
  const run = new Run(seed, scenario);
  const { trace } = run.world;
  await run.play().catch((error) => trace.broke('no surprises', error.stack));
  return trace;
}

/** Says what went wrong, what led up to it, and how to see it again. */
export function explain(seed: number, { violation, lines }: Trace, file = 'seeds'): string {
  return [
    ...lines,
    `Seed ${seed} broke "${violation?.rule}": ${violation?.detail}`,
    `Replay it: SIMULATION_FROM=${seed} SIMULATION_SEEDS=1 npx vitest run test/simulation/${file}.test.ts`,
  ].join('\n');
}
