import { unescape as percentDecode } from 'node:querystring';
import { CoslateError, codeOf, messageOf } from '../../shared/base/errors.js';

/** Node reports a refused connection to a name with several addresses as a list of errors with no message. */
export const reasonOf = (error: unknown): string =>
  messageOf(error instanceof AggregateError ? error.errors[0] : error).replace(/\.$/, '');

export async function loadDriver<T>(name: string, load: () => Promise<T>): Promise<T> {
  try {
    return await load();
  } catch (error) {
    if (codeOf(error) !== 'ERR_MODULE_NOT_FOUND') throw error;
    throw new CoslateError('invalid_input', `This needs the package "${name}". Run: npm install ${name}`);
  }
}

/** The URL of Postgres or Redis, which keeps its password out of every message. */
export class ServiceAddress {
  readonly #service: string;
  readonly #host: string;
  readonly #secrets: readonly string[];

  constructor(service: string, url: string, protocols: readonly string[]) {
    const parsed = URL.canParse(url) ? new URL(url) : undefined;
    // An unescaped "/", "?" or "#" in a password makes part of it read as the port or the path, which errors quote.
    const stray = parsed && (parsed.hash || `${parsed.pathname}${[...parsed.searchParams.keys()]}`.includes('@'));
    if (!parsed || stray || !protocols.includes(parsed.protocol) || !/^\w+:\/\//.test(url)) {
      throw new CoslateError(
        'invalid_input',
        `The ${service} URL is not valid. Write it as ${protocols[0]}//user:password@host:port, and percent-encode any "/", "?", "#" or "@" in the password.`,
      );
    }
    this.#service = service;
    this.#host = parsed.host || 'its default address';
    const inQuery = [...parsed.searchParams].flatMap(([name, value]) => (/password/i.test(name) ? value : []));
    this.#secrets = [url, parsed.password, percentDecode(parsed.password), ...inQuery].filter(Boolean);
  }

  hide(text: string): string {
    return this.#secrets.reduce((hidden, secret) => hidden.replaceAll(secret, '***'), text);
  }

  cannotConnect(error: unknown): CoslateError {
    return new CoslateError(
      'storage_failed',
      `Cannot connect to ${this.#service} at ${this.#host}: ${this.hide(reasonOf(error))}. Check the URL, and that it is running.`,
    );
  }
}
