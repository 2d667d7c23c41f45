// The JSON of the daemon's HTTP API, under its own names. The daemon refuses a field that it does not know.

export type RequestHeaders = Record<string, string | string[] | undefined>;

/** Who is asking. Give either `ip`, or `peer` and `headers`. */
export interface Subject {
  ip?: string;
  /** The address that connected to the application, or `@` for a unix socket. */
  peer?: string;
  headers?: RequestHeaders;
  account?: string;
  /** Other values that rules count by, such as `phone`. */
  attrs?: Record<string, string>;
  method?: string;
  path?: string;
  host?: string;
  user_agent?: string;
  secure?: boolean;
  device_token?: string;
  challenge_passed?: boolean;
}

export interface SceneCall extends Subject {
  scene: string;
}

export interface CheckCall extends Subject {
  /** Without it, every scene that matches judges the whole request. */
  scene?: string;
  cost?: number;
  /** With `window` and `by`, defines the scene unless the policy has it. */
  limit?: number;
  window?: string | number;
  by?: string[];
}

export interface BeginCall extends SceneCall {
  /** A random text. With it, the call can be sent again and gives the same attempt. */
  id?: string;
  password_fingerprint?: string;
  password_leaked?: boolean;
}

export type Outcome = 'success' | 'failure' | 'cancel' | 'partial' | 'unanswered';

export interface SettleCall {
  attempt: string;
  outcome: Outcome;
  headers?: RequestHeaders;
  secure?: boolean;
}

export interface ObservedResponse extends Subject {
  status: number;
}

/** What to send in place of the application's answer. */
export interface ReadyResponse {
  status: number;
  headers: Record<string, string>;
  body: string;
}

export interface Decision {
  /** Treat any but `allow` as a refusal. */
  verdict: 'allow' | 'deny' | 'challenge';
  reason: string;
  scene: string;
  rule: string;
  /** In seconds, as `reset` is. */
  retry_after: number;
  limit: number;
  remaining: number;
  reset: number;
  degraded: boolean;
  shadowed: boolean;
  flags: string[];
  reference?: string;
  device_token?: string;
  set_cookie?: string;
  response?: ReadyResponse;
}

export interface Checked extends Decision {
  /** To add to the application's response. */
  headers?: Record<string, string>;
  /** The policy counts responses, and wants this request's status. */
  observe?: boolean;
}

export interface Begun extends Decision {
  /** If allowed, the token to settle with. Keep it from the end user. */
  attempt?: string;
}

export interface Usage {
  rules: { rule: string; limit: number; used: number; remaining: number; reset: number }[];
  locked: boolean;
  retry_after: number;
}

export interface Trusted {
  device_token?: string;
  set_cookie?: string;
}
