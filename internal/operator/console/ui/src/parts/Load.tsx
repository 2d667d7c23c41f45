import type { ComponentChildren } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { messageOf, now } from '../api';
import { restoreFocus } from '../focus';
import { useEvent } from '../hooks';
import { Button } from './Button';
import { Notice } from './Notice';

const refreshInterval = 5000;

interface Props<Data> {
  load: () => Promise<Data>;
  children: (data: Data) => ComponentChildren;
}
interface State<Data> {
  data?: Data;
  loadedAt?: number;
  problem?: string;
}

/**
 * Loads some data, and again every few seconds. If that fails, the old data stays and is marked as out of date.
 * Give it a key that changes with the question, so that an answer is never shown under another one.
 */
export function Load<Data>({ load, children }: Props<Data>) {
  const [state, setState] = useState<State<Data>>({});
  const turn = useRef({ started: 0, ended: 0 }).current;

  async function reload() {
    const mine = ++turn.started;
    const next = await load().then(
      (data) => ({ data, loadedAt: now(), problem: undefined }),
      (error) => ({ problem: messageOf(error) }),
    );
    if (mine !== turn.started) return;
    turn.ended = mine;
    setState((before) => ({ ...before, ...next }));
  }

  function reloadIfIdle() {
    if (turn.ended === turn.started && !document.hidden) reload();
  }

  const latest = useRef({ reload, reloadIfIdle });
  latest.current = { reload, reloadIfIdle };
  useEffect(() => {
    latest.current.reload();
    const timer = setInterval(() => latest.current.reloadIfIdle(), refreshInterval);
    return () => clearInterval(timer);
  }, []);
  useEvent('refresh', reload);
  useEvent('ended', reloadIfIdle);
  useEvent('visibilitychange', reloadIfIdle);
  useLayoutEffect(restoreFocus);

  const { data, loadedAt = 0, problem } = state;
  const retry = (
    <Button kind="small" onClick={reload}>
      Try again
    </Button>
  );
  if (data === undefined && problem)
    return (
      <div role="alert">
        <Notice tone="bad" action={retry}>
          <b>That did not work.</b> {problem}
        </Notice>
      </div>
    );
  if (data === undefined) return <p class="loading quiet">Loading…</p>;
  return (
    <>
      {problem && (
        <div class="stale" role="alert">
          <Notice tone="warn" action={retry}>
            <b>Out of date: this is how things were at {new Date(loadedAt).toLocaleTimeString()}.</b> {problem}
          </Notice>
        </div>
      )}
      <div class={problem ? 'stack old' : 'stack'}>{children(data)}</div>
    </>
  );
}
