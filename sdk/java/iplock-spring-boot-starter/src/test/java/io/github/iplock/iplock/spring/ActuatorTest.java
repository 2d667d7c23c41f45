package io.github.iplock.iplock.spring;

import static org.assertj.core.api.Assertions.assertThat;

import io.micrometer.core.instrument.MeterRegistry;
import java.net.http.HttpResponse;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.test.annotation.DirtiesContext;

@DirtiesContext
class ActuatorTest extends RunningApplication {

    @Autowired
    private MeterRegistry meters;

    @Test
    void showsAnOutageAndStaysUp() throws Exception {
        assertThat(get("/actuator/health").body()).contains("\"iplock\":{\"status\":\"UP\"}");
        assertThat(meters.get("iplock.available").gauge().value()).isOne();

        fake.goDown();
        for (int i = 0; i < 3; i++) {
            assertThat(get("/address").statusCode()).isEqualTo(200);
        }

        HttpResponse<String> health = get("/actuator/health");
        assertThat(health.statusCode()).isEqualTo(200);
        assertThat(health.body()).contains("\"iplock\":{\"status\":\"DEGRADED\"}");
        assertThat(health.body().replaceAll("\"\\w+\":\\{[^{}]*}", "")).contains("\"status\":\"UP\"");
        assertThat(meters.get("iplock.available").gauge().value()).isZero();
        assertThat(meters.get("iplock.events").tag("event", "allowed_locally").functionCounter().count()).isEqualTo(3);
    }
}
