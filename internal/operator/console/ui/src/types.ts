// The admin API's answers, as far as the console reads them. Times are in RFC 3339.

export type Role = 'viewer' | 'support' | 'admin';
export interface Operator {
  name: string;
  role: Role;
  scenes?: string[];
  demo?: boolean;
}
export interface Done {
  message: string;
}

export interface Unban {
  subject: string;
  scene?: string;
  rule?: string;
  operators_ban?: boolean;
}
export interface Cause {
  subject: string;
  text: string;
  until?: string;
  lift?: Unban;
  related?: boolean;
  ends_with_all?: boolean;
}

export interface Ban {
  subject: string;
  scene?: string;
  rule?: string;
  level?: number;
  until?: string;
  site_wide: boolean;
  reach?: string;
  shadow: boolean;
  operator?: string;
  reason?: string;
}

export interface Entry {
  effect: string;
  subject: string;
  scene?: string;
  rule?: string;
  limit?: number;
  reason?: string;
  operator?: string;
  until?: string;
}

export interface Count {
  subject: string;
  scene: string;
  rule: string;
  state: string;
  count: number;
  in_flight: number;
  limit: number;
  limit_by?: string;
  per: string;
  reached?: number;
  level: number;
  until?: string;
  shadow: boolean;
}

export interface AuditRecord {
  id: string;
  time: string;
  action: string;
  subject?: string;
  scene?: string;
  rule?: string;
  operator?: string;
  reason?: string;
  detail?: string;
  until?: string;
  level?: number;
  count?: number;
  percent?: number;
  ip?: string;
  node: string;
  user_agent?: string;
}

export interface FamiliarNetwork {
  scene: string;
  network: string;
  last_login: string;
  until: string;
}

export interface Status {
  subject: string;
  refused: boolean;
  state: 'refused' | 'depends' | 'clear' | 'unknown';
  summary: string;
  causes: Cause[];
  rules: Count[];
  entries: Entry[];
  familiar: FamiliarNetwork[];
  lists: string[];
  asn?: string;
  owner?: string;
  country?: string;
  class?: string;
  events: AuditRecord[];
  related: Related[];
  history_off?: boolean;
  suggestions?: string[];
}

export interface Attempt {
  time: string;
  scene: string;
  account?: string;
  address: string;
  outcome: string;
  rule?: string;
  new_client?: boolean;
}
export interface Related {
  subject: string;
  refused: boolean;
  successes: number;
  failures: number;
  stopped: number;
  first: string;
  last: string;
  got_in?: string;
}
export interface Timeline {
  attempts: Attempt[];
  related: Related[];
  since: string;
  at_least?: boolean;
}

export interface Rule {
  name: string;
  by: string[];
  limit: number;
  per: string;
}
export interface Scene {
  name: string;
  rules: Rule[];
  call_site?: boolean;
}
export interface Scenes {
  scenes: Scene[];
}

export interface Traffic {
  start: string;
  allowed: number;
  refused: number;
}
export interface Node {
  name: string;
  version: string;
  pinned?: string;
  policy_version: number;
}
export interface Finding {
  severity: 'ok' | 'warning' | 'problem';
  topic: string;
  message: string;
  fix?: string;
}

export interface Overview {
  store: string;
  outage?: string;
  latency_ms: number;
  bans: number;
  shadow_bans: number;
  nodes: Node[];
  lost: Node[];
  findings: Finding[];
  minutes: Traffic[];
  hours: Traffic[];
  offenders: { subject: string; refused: number }[];
  attacked: string[];
}

export interface Tally {
  subject: string;
  times: number;
}
export interface Login {
  account: string;
  ip: string;
  at: string;
}
export interface Suspect extends Login {
  id: string;
  why: string;
  dealt_with_by?: string;
}

export interface Attack {
  id: string;
  scene: string;
  rule: string;
  start: string;
  end?: string;
  counted_since: string;
  failures: number;
  refused: number;
  challenged: number;
  addresses: Tally[];
  ranges: Tally[];
  accounts: Tally[];
  suspects: Suspect[];
  stranger_logins: number;
}

export interface Attacks {
  attacks: Attack[];
  total: number;
  other_suspects: Suspect[];
  more_suspects?: boolean;
  watched: boolean;
}

export interface Trial {
  scene: string;
  rule: string;
  since?: string;
  times: number;
  subjects: number;
  honest: number;
  is_sample?: boolean;
}
export interface Shadowed {
  subject: string;
  scene: string;
  rule: string;
  times: number;
  logged_in: boolean;
}

export interface Version {
  version: number;
  author?: string;
  time?: string;
  reason?: string;
  diff?: string;
  text: string;
  pinned?: string;
  problem?: string;
  message?: string;
}

export interface Impact {
  trials: Trial[];
  logins: number;
  logins_since?: string;
  requests: number;
  requests_since?: string;
  untried: string[];
  rules: { scene: string; rule: string; times: number; clients: number; examples: string[]; honest: number }[];
}
