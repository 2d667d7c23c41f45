/** `console`, pino and winston fit. */
export interface Logger {
  info(message: string): void;
  warn(message: string): void;
}

/** Live figures for the application's exporter. All but the first only grow. */
export class Metrics {
  breakerOpen = false;
  /** Calls that the daemon did not answer, or that the open breaker held back. */
  failedCalls = 0;
  /** Guesses that the local limiter judged. */
  localDecisions = 0;
  /** Attempts whose outcome could not be told to the daemon. */
  droppedAttempts = 0;
  /** Statuses of responses that could not be told to the daemon. */
  droppedResponses = 0;
}

export interface Telemetry {
  logger: Logger;
  metrics: Metrics;
}
