import type { Redis } from 'ioredis';
import type { Logger } from 'pino';
import { loadDriver, reasonOf, ServiceAddress } from '../base/service-address.js';

/** A connection that leaves a command unanswered for this long is made anew. */
const SILENCE_TIMEOUT_MS = 5000;
const MAX_RETRY_MS = 2000;

/** It names the format of the messages. Nodes that differ in it do not hear each other, and poll the database. */
const CHANNEL_PREFIX = 'coslate:v1:';

export interface Listener {
  received(message: string): void;
  /** From now on messages arrive, for the first time or again. Earlier ones are lost. */
  subscribed(): void;
}

/** Redis, as a way to tell other nodes something. Any message may be lost, and none waits for Redis to return. */
export class Bus {
  readonly #publisher: Redis;
  readonly #subscriber: Redis;
  readonly #listeners = new Map<string, Listener>();

  private constructor(publisher: Redis, subscriber: Redis) {
    this.#publisher = publisher;
    this.#subscriber = subscriber;
    subscriber.on('message', (channel: string, message: string) => this.#listeners.get(channel)?.received(message));
    subscriber.on('ready', () => {
      for (const channel of this.#listeners.keys()) this.#join(channel);
    });
  }

  static async open(url: string, logger: Logger): Promise<Bus> {
    const address = new ServiceAddress('Redis', url, ['redis:', 'rediss:']);
    const { Redis } = await loadDriver('ioredis', () => import('ioredis'));
    const opened: Redis[] = [];
    /** The driver's errors carry the command that failed, which may be AUTH, so only their text is kept. */
    let reason: string | undefined;
    const connect = async (): Promise<Redis> => {
      const redis = new Redis(url, {
        lazyConnect: true,
        enableOfflineQueue: false,
        autoResubscribe: false,
        autoResendUnfulfilledCommands: false,
        maxRetriesPerRequest: 0,
        socketTimeout: SILENCE_TIMEOUT_MS,
        disconnectTimeout: 0,
        retryStrategy: (attempt) => Math.min(attempt * 100, MAX_RETRY_MS),
      });
      opened.push(redis);
      redis.on('error', (error) => {
        reason = address.hide(reasonOf(error));
      });
      await redis.connect();
      return redis;
    };
    try {
      const bus = new Bus(await connect(), await connect());
      // A user that may connect but not use the channels would otherwise leave every node polling in silence.
      await bus.#subscriber.subscribe(`${CHANNEL_PREFIX}nodes`);
      await bus.#publisher.publish(`${CHANNEL_PREFIX}nodes`, '');
      bus.#report(logger, () => reason);
      return bus;
    } catch (error) {
      for (const redis of opened) redis.disconnect();
      throw address.cannotConnect(reason ?? error);
    }
  }

  get up(): boolean {
    return this.#publisher.status === 'ready' && this.#subscriber.status === 'ready';
  }

  /** A topic has one listener. Gives a function that stops it. */
  subscribe(topic: string, listener: Listener): () => void {
    const channel = CHANNEL_PREFIX + topic;
    this.#listeners.set(channel, listener);
    this.#join(channel);
    return () => {
      if (this.#listeners.get(channel) !== listener) return;
      this.#listeners.delete(channel);
      this.#subscriber.unsubscribe(channel).catch(() => {});
    };
  }

  publish(topic: string, message: string): void {
    this.#publisher.publish(CHANNEL_PREFIX + topic, message).catch(() => {});
  }

  /** A connection that only listens would never notice that it is dead. */
  probe(): void {
    this.#subscriber.ping().catch(() => {});
  }

  close(): void {
    this.#subscriber.removeAllListeners('reconnecting').disconnect();
    this.#publisher.disconnect();
  }

  #join(channel: string): void {
    // If this fails, it is done again once the connection is ready.
    this.#subscriber.subscribe(channel).then(
      () => this.#listeners.get(channel)?.subscribed(),
      () => {},
    );
  }

  #report(logger: Logger, reason: () => string | undefined): void {
    let lost = false;
    this.#subscriber.on('reconnecting', () => {
      if (!lost) logger.warn({ reason: reason() }, 'lost Redis; polling for changes until it returns');
      lost = true;
    });
    this.#subscriber.on('ready', () => {
      lost = false;
      logger.info('Redis is back');
    });
  }
}
