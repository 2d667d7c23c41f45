package io.github.iplock.iplock;

import io.github.iplock.iplock.Stats.Event;
import io.github.iplock.iplock.Transport.Call;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.ConnectException;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Makes calls through the breaker, and counts those that fail. */
final class Daemon {

    private final Transport transport;
    private final Breaker breaker;
    private final Stats stats;
    private final Set<Call> warnedOf = ConcurrentHashMap.newKeySet();

    Daemon(Transport transport, Breaker breaker, Stats stats) {
        this.transport = transport;
        this.breaker = breaker;
        this.stats = stats;
    }

    Answer call(Call call, Map<String, Object> body) throws IOException {
        if (!breaker.admitsCall()) {
            throw new ConnectException("the breaker is open");
        }
        try {
            Answer answer = callPastBreaker(call, body);
            breaker.succeeded();
            return answer;
        } catch (InvalidCallException e) {
            // It is the caller's input that is at fault, so it must neither open the breaker nor keep it open.
            if (e.wasSent()) {
                breaker.succeeded();
            } else {
                breaker.returnProbe();
            }
            throw e;
        } catch (IOException e) {
            breaker.failed(e);
            throw e;
        }
    }

    /** For the background, where no request waits. */
    Answer callPastBreaker(Call call, Map<String, Object> body) throws IOException {
        try {
            return new Answer(transport.post(call, body));
        } catch (InvalidCallException e) {
            Iplock.LOG.log(Level.WARNING, "iplock finds a call to " + call.path() + " invalid: " + e.getMessage());
            throw e;
        } catch (IOException e) {
            stats.add(Event.CALL_FAILED);
            warnOnce(call, e);
            throw e;
        }
    }

    /** A scene that the token may not use fails only some calls, so the breaker would never tell of it. */
    private void warnOnce(Call call, IOException failure) {
        if (failure instanceof ErrorStatusException && warnedOf.add(call)) {
            Iplock.LOG.log(Level.WARNING, "iplock answers a call to " + call.path() + " with " + failure.getMessage());
        }
    }
}
