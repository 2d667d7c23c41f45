package io.github.iplock.iplock;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class VisitTest {

    @ParameterizedTest
    @CsvSource({
        "Authorization, Basic YW5uOnB3, Basic",
        "authorization, bASIC YW5uOnB3, Basic",
        "Proxy-Authorization, Basic YW5uOnB3, Basic",
        "Authorization, Bearer key, Bearer key",
    })
    void leavesOutBasicCredentials(String name, String line, String sent) {
        Visit visit = new Visit("192.0.2.1", Map.of(name, List.of(line)), "GET", "/", "shop.example", false);

        assertThat(visit.headers().values()).containsExactly(List.of(sent));
        assertThat(visit.toString()).doesNotContain(sent);
    }

    @Test
    void joinsHeadersThatDifferInCase() {
        Map<String, List<String>> headers = Map.of("Accept", List.of("a"), "ACCEPT", List.of("b"));
        Visit visit = new Visit("192.0.2.1", headers, "GET", "/", "shop.example", false);

        assertThat(visit.headers().get("accept")).containsExactlyInAnyOrder("a", "b");
    }
}
