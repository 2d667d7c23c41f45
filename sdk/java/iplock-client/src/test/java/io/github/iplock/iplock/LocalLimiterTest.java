package io.github.iplock.iplock;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class LocalLimiterTest {

    private final FakeScheduler clock = new FakeScheduler();
    private final LocalLimiter limiter = new LocalLimiter(clock, new Hmac(new byte[] {1}));

    @Test
    void countsGuessesThatAreStillBeingChecked() {
        long allowed = IntStream.range(0, 30).filter(i -> allows("ann", "192.0.2." + i)).count();

        assertThat(allowed).isEqualTo(10);
        assertThat(allows(" ANN", "198.51.100.1")).isFalse();
        assertThat(allows("bob", "198.51.100.1")).isTrue();
    }

    @Test
    void countsIpv6ByItsNetwork() {
        long allowed = IntStream.range(0, 30).filter(i -> allows("user" + i, "2001:db8::" + i)).count();

        assertThat(allowed).isEqualTo(20);
        assertThat(allows("ann", "[2001:db8:0:0:1::1%eth0]")).isFalse();
        assertThat(allows("ann", "2001:db8:0:1::1")).isTrue();
        assertThat(allows("ann", "not:an:address")).isTrue();
    }

    @ParameterizedTest
    @EnumSource(names = {"SUCCESS", "PARTIAL", "CANCEL"})
    void takesBackOneGuessUnlessItFails(Outcome outcome) {
        fail(9);
        limiter.begin("ann", "192.0.2.1").settle(outcome);

        assertThat(allows("ann", "192.0.2.1")).isTrue();
        assertThat(allows("ann", "192.0.2.1")).isFalse();
    }

    @Test
    void saysWhenToRetryAndThenAllows() {
        fail(10);
        clock.advance(Duration.ofMinutes(14));

        Refusal refusal = limiter.begin("ann", "192.0.2.1").refusal().orElseThrow();
        assertThat(refusal.headers()).containsEntry("Retry-After", "60");
        clock.advance(Duration.ofMinutes(1));
        assertThat(allows("ann", "192.0.2.1")).isTrue();
    }

    @Test
    void aSuccessFromTheLastWindowFreesNothingInThisOne() {
        Attempt slow = limiter.begin("ann", "192.0.2.1");
        clock.advance(Duration.ofMinutes(15));
        fail(10);
        slow.settle(Outcome.SUCCESS);

        assertThat(allows("ann", "192.0.2.1")).isFalse();
    }

    @Test
    void junkEvictsNothing() {
        fail(10);
        IntStream.range(0, 200_000).forEach(i -> allows("junk" + i, "address" + i));

        assertThat(allows("ann", "198.51.100.1")).isFalse();
    }

    private boolean allows(String account, String address) {
        return limiter.begin(account, address).refusal().isEmpty();
    }

    private void fail(int times) {
        for (int i = 0; i < times; i++) {
            limiter.begin("ann", "192.0.2.1").settle(Outcome.FAILURE);
        }
    }
}
