/** Turns texts into vectors whose cosine is high when their meanings are close. */
export interface Embedder {
  /** Vectors are compared only with those of the same name and size. When either changes, all are made anew. */
  readonly name: string;
  /**
   * One vector for each text, in order. A `CoslateError` with the code `invalid_input` says that a text was refused,
   * and one with `unavailable` that the model is out of order, for at least `details.retryAfterMs` if that is given.
   * After any other failure, the server tries a short text to learn which it was. Only a `CoslateError`'s message is
   * shown or logged, so it must not quote a text.
   */
  embed(texts: readonly string[], signal: AbortSignal): Promise<readonly ArrayLike<number>[]>;
  /** Frees the model. The server calls it when it closes. */
  close?(): void | Promise<void>;
}

export interface EmbeddingOptions {
  /**
   * With `url`, the model to ask for. Without it, a folder or a model on the Hugging Face hub, by default
   * `Xenova/all-MiniLM-L6-v2`. Or an embedder of your own.
   */
  readonly model?: string | Embedder | undefined;
  /** An OpenAI-compatible endpoint: the part before `/embeddings`, such as `http://127.0.0.1:11434/v1`. */
  readonly url?: string | undefined;
  /** Sent to `url` as a bearer token. */
  readonly apiKey?: string | undefined;
  /** How long a recall waits for the model before it answers without it. By default 3 seconds. */
  readonly timeoutMs?: number | undefined;
}
