package io.github.iplock.iplock.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.entry;
import static org.awaitility.Awaitility.await;

import io.github.iplock.iplock.Transport.Call;
import io.github.iplock.iplock.Visit;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.springframework.mock.web.MockHttpServletRequest;
import org.springframework.mock.web.MockHttpServletResponse;

class RequestFilterTest extends RunningApplication {

    @Test
    void refusesABannedClientExceptOnUnfilteredPaths() throws Exception {
        fake.ban("127.0.0.1");

        assertThat(get("/address").statusCode()).isEqualTo(429);
        assertThat(get("/actuator/health").statusCode()).isEqualTo(200);
    }

    @Test
    void sendsTheRequestAsItWasBeforeTomcatRewroteIt() throws Exception {
        HttpResponse<String> response = get("/%61ddress?a=%20", "X-Forwarded-For", "203.0.113.7");

        assertThat(response.body()).isEqualTo("203.0.113.7");
        assertThat(response.headers().firstValue("X-Scene")).contains("none");
        Map<String, Object> sent = calls.sent(Call.CHECK).get(0);
        assertThat(sent).contains(entry("peer", "127.0.0.1"), entry("path", "/%61ddress?a=%20"));
        assertThat(sent.get("headers").toString()).contains("x-forwarded-for=[203.0.113.7]");
    }

    @Test
    void seesThroughAFilterThatRewritesTheAddress() {
        HttpServletRequest rewritten = new HttpServletRequestWrapper(new MockHttpServletRequest("GET", "/")) {
            @Override
            public String getRemoteAddr() {
                return "203.0.113.7";
            }
        };

        Visit visit = new Exchange(rewritten, new MockHttpServletResponse()).loginVisit();

        assertThat(visit.peer()).isEqualTo("127.0.0.1");
        assertThat(visit.address()).isEqualTo("203.0.113.7");
    }

    @Test
    void reportsStatusesButNotThoseOfFailedOrRefusedLogins() throws Exception {
        fake.lock("bob");
        get("/address?reported", basic("ann:wrong"));
        get("/address?reported", basic("bob:right"));
        get("/address?reported", basic("ann:right"));
        get("/later?reported");

        await().atMost(Duration.ofMinutes(1)).until(() -> statuses().contains(410));
        assertThat(statuses()).containsExactly(200, 410);
    }

    /** Other tests' reports may still arrive, so these have a mark in their path. */
    private List<Object> statuses() {
        return calls.sent(Call.RESPONSES).stream()
                .flatMap(call -> ((List<?>) call.get("responses")).stream())
                .map(response -> (Map<?, ?>) response)
                .filter(response -> response.get("path").toString().endsWith("?reported"))
                .<Object>map(response -> response.get("status"))
                .toList();
    }
}
