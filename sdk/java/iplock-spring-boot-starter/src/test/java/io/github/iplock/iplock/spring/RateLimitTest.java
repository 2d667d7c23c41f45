package io.github.iplock.iplock.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.entry;

import io.github.iplock.iplock.Transport.Call;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class RateLimitTest extends RunningApplication {

    @Test
    void countsByTheRoutesTemplate() throws Exception {
        HttpResponse<String> response = get("/orders/7");

        assertThat(response.headers().allValues("X-Scene")).containsExactly("GET_orders_id");
        assertThat(lastCheck()).contains(entry("limit", 3), entry("window", 120.0), entry("by", List.of("ip")));
    }

    @Test
    void refusesGetAndHeadAlikeDespiteACatchAllHandler() throws Exception {
        fake.exhaust("GET_orders_id");

        assertThat(get("/orders/8").statusCode()).isEqualTo(429);
        assertThat(send("HEAD", "/orders/9", "").statusCode()).isEqualTo(429);
    }

    @Test
    void countsAUserByNameAndAStrangerByAddress() throws Exception {
        get("/mine", basic("ann:right"));
        assertThat(lastCheck()).contains(entry("account", "ann"), entry("by", List.of("account")));

        get("/mine");
        assertThat(lastCheck()).contains(entry("scene", "GET_mine_anon"), entry("by", List.of("ip")));
    }

    @Test
    void countsByAnExpressionOrElseByAddress() throws Exception {
        send("POST", "/sms", "{\"phone\": \"555-0100\"}", "Content-Type", "application/json");
        assertThat(lastCheck()).contains(entry("scene", "texts"), entry("attrs", Map.of("key", "555-0100")));

        send("POST", "/sms", "{}", "Content-Type", "application/json");
        assertThat(lastCheck()).contains(entry("scene", "texts_anon"), entry("by", List.of("ip")));
    }

    @Test
    void givesSimilarRoutesDifferentValidNames() {
        String deep = "/segment".repeat(10);
        List<String> names = List.of("/a/b", "/a_b", "/a.b", "/a/*", "/a/**", "/{id:\\d+}", deep + "/a", deep + "/b")
                .stream().map(template -> SceneNames.ofRoute("GET", template)).toList();

        assertThat(names).doesNotHaveDuplicates().allMatch(name -> name.matches("[A-Za-z0-9_-]{1,64}"));
        assertThat(names.stream().map(SceneNames::ofAnonymous)).doesNotHaveDuplicates().allMatch(SceneNames::isValid);
    }

    private Map<String, Object> lastCheck() {
        List<Map<String, Object>> checks = calls.sent(Call.CHECK);
        return checks.get(checks.size() - 1);
    }
}
