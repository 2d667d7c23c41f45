// @ts-check
// An edit of the policy that has not been applied. It outlives a reload, and is dropped at sign-out.

import { session } from './api.js';

/** @typedef {{text: string, base: number}} Draft */

const key = 'draft ' + location.pathname;

/** @returns {Draft | undefined} the draft of the operator who is signed in */
export function loadDraft() {
  const kept = JSON.parse(localStorage.getItem(key) ?? 'null');
  return kept?.operator === session.name ? { text: kept.text, base: kept.base } : undefined;
}

/** @param {Draft} draft */
export const keepDraft = draft => localStorage.setItem(key, JSON.stringify({ ...draft, operator: session.name }));

export const dropDraft = () => localStorage.removeItem(key);
