package io.github.iplock.iplock;

import io.github.iplock.iplock.Stats.Event;
import io.github.iplock.iplock.Transport.Call;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.HexFormat;
import java.util.Map;
import java.util.Optional;

/**
 * A client of the iplock daemon, to be shared by all threads. No method throws because the daemon is down:
 * requests are then let through, and logins are held to a local limiter.
 */
public final class Iplock implements AutoCloseable {

    static final System.Logger LOG = System.getLogger(Iplock.class.getName());

    private final Stats stats = new Stats();
    private final Transport transport;
    private final Scheduler scheduler;
    private final Hmac fingerprints;
    private final String loginScene;
    private final String codeScene;
    private final Breaker breaker;
    private final Daemon daemon;
    private final Attempts attempts;
    private final ResponseQueue responses;

    private Iplock(Builder settings, Scheduler scheduler) {
        this.transport = settings.transportOrHttp();
        this.scheduler = scheduler;
        this.fingerprints = settings.fingerprints();
        this.loginScene = settings.loginScene;
        this.codeScene = settings.codeScene;
        this.breaker = new Breaker(scheduler);
        this.daemon = new Daemon(transport, breaker, stats);
        this.attempts = new Attempts(daemon, scheduler, stats);
        this.responses = new ResponseQueue(daemon, scheduler, stats);
        if (transport instanceof FakeIplock fake) {
            fake.onClear(breaker::succeeded);
            fake.onClear(attempts::forgetLocalGuesses);
        }
    }

    public static Builder builder() {
        return new Builder();
    }

    /** Judges a whole request, by the bans and by every scene that matches it. */
    public Decision check(Visit visit) {
        return decide(visit.toBody());
    }

    /** Counts a request against one limit. */
    public Decision check(Visit visit, Limit limit) {
        Map<String, Object> body = visit.toBody();
        limit.addTo(body);
        return decide(body);
    }

    /** Queues a response's status, for a decision with {@code observe}. Leave out failed and refused logins. */
    public void observe(Visit visit, int status) {
        responses.add(visit, status);
    }

    /**
     * Call it before a password is checked. Only a keyed digest of the password leaves the process.
     * A repeated wrong password counts once; if it is null, every failure counts.
     */
    public Attempt beginLogin(Visit visit, String account, String password) {
        Optional<byte[]> digest = Optional.ofNullable(password).map(fingerprints::digest);
        return attempts.begin(visit, loginScene, account, digest.map(HexFormat.of()::formatHex));
    }

    /** Call it before a second factor is checked, once the password has been settled as {@link Outcome#PARTIAL}. */
    public Attempt beginCode(Visit visit, String account) {
        // No fingerprint: it makes repeats free, and a code that is wrong now may be right in a minute.
        return attempts.begin(visit, codeScene, account, Optional.empty());
    }

    /**
     * Lifts an account's locks after its owner has reset the password, and lets the owner in from this visit's address.
     *
     * @return whether the daemon has done it
     */
    public boolean reset(Visit owner, String account) {
        Map<String, Object> body = owner.toBody();
        body.put("scene", loginScene);
        body.put("account", account);
        try {
            daemon.call(Call.RESET, body);
            return true;
        } catch (IOException e) {
            LOG.log(Level.WARNING, "iplock has not reset an account, which may still be locked: " + e);
            return false;
        }
    }

    /** False from the third failed call in a row until a call succeeds. It makes no call itself. */
    public boolean isAvailable() {
        return !breaker.isOpen();
    }

    public Stats stats() {
        return stats;
    }

    /** Closes the connections, and drops what waits in the background. */
    @Override
    public void close() {
        scheduler.close();
        transport.close();
    }

    private Decision decide(Map<String, Object> body) {
        try {
            Decision decision = daemon.call(Call.CHECK, body).decision();
            stats.add(decision.refusal().isPresent() ? Event.REFUSED : Event.ALLOWED);
            return decision;
        } catch (InvalidCallException e) {
            stats.add(Event.INVALID);
            return Decision.BAD_REQUEST;
        } catch (IOException e) {
            stats.add(Event.ALLOWED_LOCALLY);
            return Decision.UNCHECKED;
        }
    }

    /** The settings of a client. The defaults fit a plain {@code iplock serve} on the same machine. */
    public static final class Builder {

        private URI url = URI.create("http://127.0.0.1:8470");
        private String apiToken = "";
        private String secret = "";
        private Duration timeout = Duration.ofSeconds(1);
        private Duration attemptTimeout = Duration.ofSeconds(3);
        private String loginScene = "login";
        private String codeScene = "code";
        private Transport transport;

        private Builder() {
        }

        public Builder url(URI value) {
            url = value;
            return this;
        }

        /** The daemon's {@code IPLOCK_API_TOKEN}. */
        public Builder apiToken(String value) {
            apiToken = value;
            return this;
        }

        /** The key of password fingerprints: the same in all of the application's processes, and kept from iplock. */
        public Builder secret(String value) {
            secret = value;
            return this;
        }

        /** For every call but the one that begins an attempt. */
        public Builder timeout(Duration value) {
            timeout = value;
            return this;
        }

        /** For the call that begins an attempt. Keep it over the scene's {@code busy_wait}. */
        public Builder attemptTimeout(Duration value) {
            attemptTimeout = value;
            return this;
        }

        public Builder loginScene(String value) {
            loginScene = value;
            return this;
        }

        public Builder codeScene(String value) {
            codeScene = value;
            return this;
        }

        /** Replaces HTTP, as with a {@link FakeIplock}. */
        public Builder transport(Transport value) {
            transport = value;
            return this;
        }

        public Iplock build() {
            return build(new ThreadScheduler());
        }

        Iplock build(Scheduler scheduler) {
            return new Iplock(this, scheduler);
        }

        private Transport transportOrHttp() {
            return transport != null ? transport : new HttpTransport(url, apiToken, timeout, attemptTimeout);
        }

        private Hmac fingerprints() {
            if (!secret.isEmpty()) {
                return new Hmac(secret.getBytes(StandardCharsets.UTF_8));
            }
            LOG.log(Level.WARNING, "iplock has no secret and has made a random one, so a repeated wrong password"
                    + " is recognised by this process only. Set iplock.secret, or secret() on the builder.");
            return Hmac.withRandomKey();
        }
    }
}
