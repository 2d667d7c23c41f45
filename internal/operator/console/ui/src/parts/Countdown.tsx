import { useEffect, useState } from 'preact/hooks';
import { now } from '../api';
import { duration } from '../format';

/** Loads the page again when its time is up. */
export function Countdown({ until, never = 'for good' }: { until?: string; never?: string }) {
  const [, setTick] = useState(0);
  useEffect(() => {
    if (!until) return;
    const timer = setInterval(() => {
      setTick(now());
      const over = now() - Date.parse(until);
      if (over > 0 && over < 2000) dispatchEvent(new Event('ended'));
    }, 1000);
    return () => clearInterval(timer);
  }, [until]);
  if (!until) return <span class="quiet">{never}</span>;
  return (
    <time dateTime={until} title={new Date(until).toLocaleString()}>
      {duration(Date.parse(until) - now())}
    </time>
  );
}
