import { isIP } from 'node:net';
import { CoslateError, quote } from '../../shared/base/errors.js';

export interface OriginOptions {
  /** Web origins, such as `https://app.example.com`, whose pages may use this server. `*` stands for all. */
  readonly allowOrigins?: readonly string[] | undefined;
  /** Names under which this server is reached, such as that of a reverse proxy. */
  readonly allowHosts?: readonly string[] | undefined;
}

const parse = (url: string): URL | undefined => (URL.canParse(url) ? new URL(url) : undefined);
const isLoopback = (hostname: string): boolean =>
  /^(?:(?:.+\.)?localhost|127(?:\.\d+){3}|\[::1\]|\[::ffff:7f[\da-f]{2}:[\da-f]+\])$/.test(hostname);

/** The URL's parser checks it. Node's own test compiles a pattern so large that it slows a server's first request. */
const isBareIPv6 = (host: string): boolean => /^[^[]*:.*:/.test(host);

/** A host, with or without a port, as a URL's parser writes it. */
const parseHost = (host: string): URL | undefined =>
  /[\s/\\?#@*]/.test(host) ? undefined : parse(`http://${isBareIPv6(host) ? `[${host}]` : host}`);

function checkOrigin(origin: string): string {
  if (origin === '*') return origin;
  const url = parse(origin);
  const bare = url && `${url.protocol}//${url.host}`;
  if (bare && url.host && !url.host.includes('*') && url.href.replace(/\/$/, '') === bare) return bare;
  throw new CoslateError(
    'invalid_input',
    `${quote(origin)} is not an origin. Give a scheme and a host with no path, such as https://app.example.com.`,
  );
}

function checkHost(host: string): URL {
  const url = parseHost(host);
  if (url) return url;
  throw new CoslateError('invalid_input', `${quote(host)} is not a host. Give a name such as coslate.example.com.`);
}

/**
 * Which web pages may reach the server. The Host check stops DNS rebinding, by which any page could otherwise pass
 * for one of a loopback server's own. Forwarding headers are never trusted.
 */
export class OriginPolicy {
  readonly #origins: ReadonlySet<string>;
  readonly #hosts: readonly URL[];
  readonly #loopback: boolean;

  constructor(listeningOn: string, { allowOrigins = [], allowHosts = [] }: OriginOptions) {
    this.#origins = new Set(allowOrigins.map(checkOrigin));
    this.#hosts = allowHosts.map(checkHost);
    this.#loopback = isLoopback(parseHost(listeningOn)?.hostname ?? '');
  }

  /** Whether an origin is one of those that get CORS headers. */
  lists(origin: string): boolean {
    return this.#origins.has('*') || this.#origins.has(origin);
  }

  /** Throws for a foreign Host or Origin. */
  admitRequest(host: string | undefined, origin: string | undefined): void {
    this.#admitHost(host ?? '');
    if (origin === undefined || this.lists(origin)) return;
    const page = parse(origin)?.host;
    // A proxy may rewrite the Host, so a page under any of the server's names is its own.
    if (page && [parseHost(host ?? ''), ...this.#hosts].some((own) => own?.host === page)) return;
    throw new CoslateError('forbidden', `The origin ${quote(origin, 60)} is not allowed. List it with --allow-origin.`);
  }

  /** A socket is also open to pages on the user's own machine, such as an editor under development. */
  admitSocket(host: string | undefined, origin: string | undefined): void {
    this.admitRequest(host, isLoopback(parse(origin ?? '')?.hostname ?? '') ? undefined : origin);
  }

  #admitHost(host: string): void {
    if (!this.#loopback && this.#hosts.length === 0) return;
    const name = parseHost(host)?.hostname ?? '';
    if (isLoopback(name) || this.#hosts.some(({ hostname }) => hostname === name)) return;
    // An address cannot be rebound, and it is how a load balancer probes a node.
    if (!this.#loopback && isIP(name.replace(/^\[|\]$/g, ''))) return;
    throw new CoslateError(
      'forbidden',
      `The host ${quote(host, 60)} is not this server's. Behind a proxy, list it with --allow-host.`,
    );
  }
}
