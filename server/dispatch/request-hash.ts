import { canonicalJson } from '../../shared/base/json.js';
import { sha256 } from '../base/tokens.js';

/** Stored answers hold it, so it must never change. */
export const hashRequest = (name: string, input: unknown): string => sha256(canonicalJson([name, input ?? {}]));

export const hashRequestText = (name: string, json: string): string => hashRequest(name, JSON.parse(json));
