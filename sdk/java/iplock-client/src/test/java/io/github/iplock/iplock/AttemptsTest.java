package io.github.iplock.iplock;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.iplock.iplock.Stats.Event;
import io.github.iplock.iplock.Transport.Call;
import java.net.ConnectException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class AttemptsTest {

    private static final Duration MINUTE = Duration.ofMinutes(1);

    private final Rig rig = new Rig();

    @Test
    void sendsAnHmacInPlaceOfThePassword() {
        rig.iplock.beginLogin(Rig.VISIT, "ann", "The quick brown fox jumps over the lazy dog");

        assertThat(rig.sent(Call.BEGIN).get(0)).containsEntry(
                "password_fingerprint", "f7bc83f430538424b13298e6aa6fb143ef4d59a14946175997479dbc2d1a3cd8");
        assertThat(rig.sent(Call.BEGIN).toString()).doesNotContain("fox");
    }

    @Test
    void settlesWithOnlyTheHeadersThatTheCookieNeeds() {
        Map<String, List<String>> headers = Map.of("Cookie", List.of("a=b"), "Accept", List.of("*/*"));
        Visit visit = new Visit("203.0.113.7", headers, "POST", "/login", "shop.example", true);

        Settlement settlement = rig.iplock.beginLogin(visit, "ann", "right").settle(Outcome.SUCCESS);

        assertThat(rig.sent(Call.SETTLE).get(0))
                .containsEntry("headers", Map.of("cookie", List.of("a=b")))
                .containsEntry("secure", true);
        assertThat(settlement.setCookie()).isPresent();
        assertThat(settlement.toString()).doesNotContain("iplock_device");
    }

    @Test
    void closingCancelsOnlyWhatIsNotSettled() {
        rig.beginLogin().close();
        try (Attempt attempt = rig.beginLogin()) {
            attempt.settle(Outcome.FAILURE);
        }

        assertThat(rig.daemon.outcomes("ann")).containsExactly(Outcome.CANCEL, Outcome.FAILURE);
    }

    @Test
    void countsALoginWithoutItsFields() {
        rig.iplock.beginLogin(Rig.VISIT, null, null).settle(Outcome.FAILURE);

        assertThat(rig.daemon.outcomes("")).containsExactly(Outcome.FAILURE);
        assertThat(rig.sent(Call.BEGIN).get(0)).doesNotContainKey("password_fingerprint");
    }

    @Test
    void refusesAnInvalidCallAndKeepsTheBreakerClosed() {
        rig.faults.put(Call.BEGIN, new InvalidCallException("too long"));

        for (int i = 0; i < 5; i++) {
            assertThat(rig.beginLogin().refusal()).map(Refusal::status).contains(400);
        }
        assertThat(rig.iplock.isAvailable()).isTrue();
    }

    @Test
    void sendsAFailedSettleAgainUntilItArrives() {
        rig.faults.put(Call.SETTLE, new SocketTimeoutException());
        rig.beginLogin().settle(Outcome.SUCCESS);
        rig.clock.advance(Duration.ofSeconds(24));
        rig.faults.clear();
        rig.clock.advance(MINUTE);

        assertThat(rig.daemon.outcomes("ann")).containsExactly(Outcome.SUCCESS);
    }

    @Test
    void givesUpASettleAfter25Seconds() {
        rig.faults.put(Call.SETTLE, new SocketTimeoutException());
        rig.beginLogin().settle(Outcome.SUCCESS);
        rig.clock.advance(Duration.ofSeconds(25));
        rig.faults.clear();
        rig.clock.advance(MINUTE);

        assertThat(rig.daemon.outcomes("ann")).isEmpty();
        assertThat(rig.iplock.stats().count(Event.DROPPED)).isOne();
    }

    @Test
    void repeatsALostBeginPastTheBreakerAndSettlesIt() {
        rig.faults.put(Call.BEGIN, new SocketTimeoutException());
        for (int i = 0; i < 3; i++) {
            rig.beginLogin().settle(Outcome.SUCCESS);
        }
        assertThat(rig.iplock.isAvailable()).isFalse();
        rig.faults.clear();
        rig.clock.advance(Duration.ofSeconds(2));

        List<Map<String, Object>> begins = rig.sent(Call.BEGIN);
        assertThat(begins.subList(0, 3)).doesNotHaveDuplicates();
        assertThat(begins.subList(3, 6)).containsExactlyInAnyOrderElementsOf(begins.subList(0, 3));
        assertThat(rig.daemon.outcomes("ann")).containsExactly(Outcome.SUCCESS, Outcome.SUCCESS, Outcome.SUCCESS);
    }

    @Test
    void repeatsABeginAtMostFourTimes() {
        rig.faults.put(Call.BEGIN, new SocketTimeoutException());
        rig.beginLogin().settle(Outcome.FAILURE);
        rig.clock.advance(MINUTE);

        assertThat(rig.sent(Call.BEGIN)).hasSize(1 + 4);
    }

    @Test
    void cancelsALostBeginThatTheLocalLimiterRefused() {
        rig.faults.put(Call.BEGIN, new ConnectException());
        for (int i = 0; i < 10; i++) {
            rig.beginLogin().settle(Outcome.FAILURE);
        }
        rig.clock.advance(MINUTE);
        rig.faults.put(Call.BEGIN, new SocketTimeoutException());

        assertThat(rig.beginLogin().refusal()).map(Refusal::status).contains(429);
        rig.faults.clear();
        rig.clock.advance(MINUTE);
        assertThat(rig.daemon.outcomes("ann")).containsExactly(Outcome.CANCEL);
    }

    @Test
    void keepsAThousandJobsAndFreesTheirRoom() {
        List<Attempt> attempts = IntStream.range(0, 1006).mapToObj(i -> rig.beginLogin()).toList();
        rig.faults.put(Call.SETTLE, new SocketTimeoutException());
        attempts.subList(0, 1005).forEach(Attempt::close);
        rig.faults.clear();
        rig.clock.advance(MINUTE);
        assertThat(rig.daemon.outcomes("ann")).hasSize(1000);

        rig.faults.put(Call.SETTLE, new SocketTimeoutException());
        attempts.get(1005).close();
        assertThat(rig.iplock.stats().count(Event.DROPPED)).isEqualTo(5);
    }
}
