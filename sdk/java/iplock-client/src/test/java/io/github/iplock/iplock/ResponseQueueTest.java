package io.github.iplock.iplock;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.iplock.iplock.Stats.Event;
import io.github.iplock.iplock.Transport.Call;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ResponseQueueTest {

    private static final Duration PROMISED = Duration.ofMillis(100);

    private final Rig rig = new Rig();

    @Test
    void sendsFiveThousandInOrderAndInBatches() {
        IntStream.range(0, 5003).forEach(status -> rig.iplock.observe(Rig.VISIT, status));
        rig.clock.advance(PROMISED);

        assertThat(rig.sent(Call.RESPONSES)).hasSize(10);
        assertThat(statuses()).isEqualTo(IntStream.range(0, 5000).boxed().toList());
        assertThat(rig.iplock.stats().count(Event.DROPPED)).isEqualTo(3);
    }

    @Test
    void dropsABatchThatFailedAndGoesOn() {
        rig.daemon.goDown();
        rig.iplock.observe(Rig.VISIT, 404);
        rig.clock.advance(PROMISED);
        rig.daemon.clear();
        rig.iplock.observe(Rig.VISIT, 200);
        rig.clock.advance(PROMISED);

        assertThat(statuses()).containsExactly(404, 200);
        assertThat(rig.iplock.stats().count(Event.DROPPED)).isOne();
    }

    private List<Object> statuses() {
        return rig.sent(Call.RESPONSES).stream()
                .flatMap(call -> ((List<?>) call.get("responses")).stream())
                .<Object>map(response -> ((Map<?, ?>) response).get("status"))
                .toList();
    }
}
