const style = new Intl.DateTimeFormat(undefined, {
  month: 'short',
  day: 'numeric',
  hour: '2-digit',
  minute: '2-digit',
  second: '2-digit',
  hourCycle: 'h23',
});

export function Moment({ time }: { time?: string }) {
  return time ? (
    <time dateTime={time} title={time}>
      {style.format(new Date(time))}
    </time>
  ) : (
    '–'
  );
}
