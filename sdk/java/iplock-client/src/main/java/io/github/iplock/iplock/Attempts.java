package io.github.iplock.iplock;

import io.github.iplock.iplock.Stats.Event;
import io.github.iplock.iplock.Transport.Call;
import java.io.IOException;
import java.net.ConnectException;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;

/** Begins and settles attempts so that each counts once, whatever becomes of the calls. */
final class Attempts {

    /** The daemon gives an attempt out again only a few times. */
    private static final int MAX_REPEATS = 4;

    private final Daemon daemon;
    private final Scheduler clock;
    private final Stats stats;
    private final Retries retries;
    private final LocalLimiter limiter;

    Attempts(Daemon daemon, Scheduler scheduler, Stats stats) {
        this.daemon = daemon;
        this.clock = scheduler;
        this.stats = stats;
        this.retries = new Retries(scheduler, stats);
        this.limiter = new LocalLimiter(scheduler, Hmac.withRandomKey());
    }

    Attempt begin(Visit visit, String scene, String typed, Optional<String> fingerprint) {
        String account = Objects.requireNonNullElse(typed, "");
        Map<String, Object> body = visit.toBody();
        body.put("id", UUID.randomUUID().toString());
        body.put("scene", scene);
        body.put("account", account);
        fingerprint.ifPresent(digest -> body.put("password_fingerprint", digest));
        Duration sent = clock.now();
        try {
            return attemptOf(visit, daemon.call(Call.BEGIN, body));
        } catch (InvalidCallException e) {
            stats.add(Event.INVALID);
            return Attempt.refused(Refusal.BAD_REQUEST);
        } catch (ConnectException | ErrorStatusException nothingBegun) {
            return beginLocally(visit, account);
        } catch (IOException perhapsBegun) {
            return withRepeat(beginLocally(visit, account), visit, body, sent);
        }
    }

    void forgetLocalGuesses() {
        limiter.clear();
    }

    private Attempt attemptOf(Visit visit, Answer answer) {
        Optional<Refusal> refusal = answer.refusal();
        if (refusal.isPresent()) {
            stats.add(Event.REFUSED);
            return Attempt.refused(refusal.get());
        }
        stats.add(Event.ALLOWED);
        return Attempt.allowed(outcome -> settle(visit, answer, outcome));
    }

    private Attempt beginLocally(Visit visit, String account) {
        Attempt attempt = limiter.begin(account, visit.address());
        stats.add(attempt.refusal().isPresent() ? Event.REFUSED_LOCALLY : Event.ALLOWED_LOCALLY);
        return attempt;
    }

    /** The daemon may hold an attempt whose answer was lost. Left unsettled, it would count as a failure. */
    private Attempt withRepeat(Attempt local, Visit visit, Map<String, Object> body, Duration sent) {
        if (local.refusal().isPresent()) {
            repeat(visit, body, sent, Outcome.CANCEL);
            return local;
        }
        return Attempt.allowed(outcome -> {
            repeat(visit, body, sent, outcome);
            return local.settle(outcome);
        });
    }

    private void repeat(Visit visit, Map<String, Object> body, Duration sent, Outcome outcome) {
        retries.add(sent, MAX_REPEATS, () -> settle(visit, daemon.callPastBreaker(Call.BEGIN, body), outcome));
    }

    private Settlement settle(Visit visit, Answer begun, Outcome outcome) {
        Optional<String> token = begun.text("attempt");
        if (token.isEmpty()) {
            return Settlement.NONE;
        }
        Map<String, Object> body = visit.toSettleBody();
        body.put("attempt", token.get());
        body.put("outcome", outcome.wireName());
        Duration sent = clock.now();
        try {
            return daemon.call(Call.SETTLE, body).settlement();
        } catch (InvalidCallException e) {
            stats.add(Event.DROPPED);
        } catch (IOException e) {
            retries.add(sent, Integer.MAX_VALUE, () -> daemon.callPastBreaker(Call.SETTLE, body));
        }
        return Settlement.NONE;
    }
}
