// An edit of the policy that has not been applied. Each tab has its own, which outlives a reload and is dropped at sign-out.

export interface Draft {
  text: string;
  base: number;
}

const key = `draft ${location.pathname}`;

export function loadDraft(operator: string): Draft | undefined {
  const kept = JSON.parse(sessionStorage.getItem(key) ?? 'null');
  return kept?.operator === operator ? kept.draft : undefined;
}

export function keepDraft(operator: string, draft: Draft | undefined): void {
  sessionStorage.setItem(key, JSON.stringify({ operator, draft }));
}

export function dropDraft(): void {
  sessionStorage.removeItem(key);
}
