package io.github.iplock.iplock;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.iplock.iplock.Stats.Event;
import io.github.iplock.iplock.Transport.Call;
import java.net.ConnectException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.logging.Logger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class BreakerTest {

    private final Rig rig = new Rig();
    private final Logger log = Logger.getLogger(Iplock.class.getName());
    private final List<String> lines = new ArrayList<>();

    @BeforeEach
    void listen() {
        log.setFilter(line -> lines.add(line.getMessage()));
    }

    @AfterEach
    void stopListening() {
        log.setFilter(null);
    }

    @Test
    void opensOnlyAfterThreeFailuresInARow() {
        rig.daemon.goDown();
        rig.check(2);
        rig.daemon.clear();
        rig.check(1);
        rig.daemon.goDown();
        rig.check(2);
        assertThat(rig.iplock.isAvailable()).isTrue();

        rig.check(1);
        assertThat(rig.iplock.isAvailable()).isFalse();
    }

    @Test
    void letsRequestsThroughAndProbesOnceInFiveSeconds() {
        rig.daemon.goDown();
        rig.check(10);
        rig.clock.advance(Duration.ofMillis(4999));
        assertThat(rig.iplock.check(Rig.VISIT).refusal()).isEmpty();
        assertThat(rig.sent(Call.CHECK)).hasSize(3);

        rig.clock.advance(Duration.ofMillis(1));
        rig.check(10);
        assertThat(rig.sent(Call.CHECK)).hasSize(4);
        assertThat(rig.iplock.stats().count(Event.CALL_FAILED)).isEqualTo(4);
        assertThat(rig.iplock.stats().count(Event.ALLOWED_LOCALLY)).isEqualTo(21);
    }

    @Test
    void anInvalidCallDoesNotKeepItOpen() {
        rig.faults.put(Call.CHECK, new ConnectException());
        rig.check(3);
        rig.clock.advance(Duration.ofSeconds(5));

        rig.faults.put(Call.CHECK, InvalidCallException.unsent("too large"));
        rig.check(1);
        assertThat(rig.iplock.isAvailable()).isFalse();

        rig.faults.put(Call.CHECK, new InvalidCallException("status 422"));
        rig.check(1);
        assertThat(rig.iplock.isAvailable()).isTrue();
    }

    @Test
    void anOutageDoesNotOutlastTheClearingOfTheFake() {
        FakeIplock fake = new FakeIplock();
        Iplock iplock = Iplock.builder().transport(fake).build(rig.clock);
        fake.goDown();
        for (int i = 0; i < 20; i++) {
            iplock.beginLogin(Rig.VISIT, "user" + i % 2, "guess").settle(Outcome.FAILURE);
        }

        fake.clear();
        assertThat(iplock.isAvailable()).isTrue();
        fake.goDown();
        assertThat(iplock.beginLogin(Rig.VISIT, "user0", "guess").refusal()).isEmpty();
    }

    @Test
    void logsTheStartAndTheEndOfAnOutageOnce() {
        rig.daemon.goDown();
        rig.check(5);
        rig.clock.advance(Duration.ofSeconds(5));
        rig.check(5);
        rig.daemon.clear();
        rig.clock.advance(Duration.ofSeconds(5));
        rig.check(5);

        assertThat(lines).hasSize(2);
        assertThat(lines.get(0)).contains("iplock is unavailable");
        assertThat(lines.get(1)).contains("available again");
    }

    @Test
    void logsOnceAnErrorThatOnlyLoginsGet() {
        rig.faults.put(Call.BEGIN, new ErrorStatusException("status 403"));
        for (int i = 0; i < 5; i++) {
            rig.check(1);
            rig.beginLogin().close();
        }

        assertThat(lines).containsExactly("iplock answers a call to /v1/attempts with status 403");
    }
}
