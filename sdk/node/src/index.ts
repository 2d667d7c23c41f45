export type * from './api.js';
export { Client, type ClientOptions } from './client.js';
export { InvalidCallError, RefusedError, UnavailableError } from './errors.js';
export type { AccountOptions, Check, GuardOptions, LoginOptions } from './guard.js';
export type { Key, LimitOptions } from './route-limit.js';
export type { Logger, Metrics } from './telemetry.js';
export type { Call, Transport } from './transport.js';
