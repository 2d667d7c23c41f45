package io.github.iplock.iplock;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.entry;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.github.iplock.iplock.Stats.Event;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class HttpTransportTest {

    private final List<HttpExchange> calls = new CopyOnWriteArrayList<>();
    private final List<Map<String, Object>> bodies = new CopyOnWriteArrayList<>();
    private final List<InetSocketAddress> callers = new CopyOnWriteArrayList<>();
    private volatile int status = 200;
    private volatile String answer = "{\"verdict\": \"allow\"}";
    private HttpServer server;
    private Iplock iplock;

    @BeforeEach
    void start() throws IOException {
        server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        server.createContext("/", this::serve);
        server.start();
        URI url = URI.create("http://127.0.0.1:" + server.getAddress().getPort() + "/base/");
        iplock = Iplock.builder().url(url).apiToken("token\n").timeout(Duration.ofMinutes(1)).build();
    }

    @AfterEach
    void stop() {
        iplock.close();
        server.stop(0);
    }

    @Test
    void sendsTheTokenAndTheLimit() {
        iplock.check(Rig.VISIT, Limit.of("sms", 3, Duration.ofSeconds(90)).by("phone", "\"é\"").by("account", "ann"));

        assertThat(calls.get(0).getRequestURI()).hasPath("/base/v1/check");
        assertThat(calls.get(0).getRequestHeaders().getFirst("Authorization")).isEqualTo("Bearer token");
        assertThat(bodies.get(0)).contains(
                entry("scene", "sms"), entry("limit", 3), entry("window", 90.0), entry("account", "ann"),
                entry("by", List.of("account", "phone")), entry("attrs", Map.of("phone", "\"é\"")));
    }

    @Test
    void passesOnTheDaemonsPage() {
        answer = """
            {"verdict": "deny", "flags": null, "response": {"status": 403, "headers": {"A": "b"}, "body": "Nö"}}""";

        assertThat(iplock.check(Rig.VISIT).refusal()).contains(new Refusal(403, Map.of("A", "b"), "Nö"));
    }

    @Test
    void takesAnyVerdictButAllowForARefusal() {
        answer = "{\"verdict\": \"novel\"}";

        assertThat(iplock.check(Rig.VISIT).refusal()).map(Refusal::status).contains(429);
    }

    @ParameterizedTest
    @ValueSource(ints = {400, 413, 422})
    void refusesWhatTheDaemonFindsInvalid(int given) {
        status = given;

        assertThat(iplock.check(Rig.VISIT).refusal()).map(Refusal::status).contains(400);
    }

    @Test
    void refusesAnOversizedCallWithoutSendingIt() {
        assertThat(iplock.beginLogin(Rig.VISIT, "a".repeat(200_000), "x").refusal()).map(Refusal::status).contains(400);
        assertThat(calls).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"401, {}", "404, {}", "503, {}", "200, <html>", "200, '{\"verdict\":'", "200, []"})
    void takesOtherAnswersForAnOutage(int givenStatus, String givenAnswer) {
        status = givenStatus;
        answer = givenAnswer;

        assertThat(iplock.check(Rig.VISIT).refusal()).isEmpty();
        assertThat(iplock.stats().count(Event.CALL_FAILED)).isOne();
    }

    @Test
    void keepsConnectionsAlive() {
        IntStream.range(0, 10).forEach(i -> iplock.check(Rig.VISIT));

        assertThat(callers.stream().distinct().count()).isLessThan(callers.size());
    }

    @Test
    void rejectsAUrlWithoutAScheme() {
        assertThatThrownBy(() -> Iplock.builder().url(URI.create("localhost:8470")).build())
                .hasMessageContaining("must look like");
    }

    private void serve(HttpExchange call) throws IOException {
        calls.add(call);
        callers.add(call.getRemoteAddress());
        bodies.add(Json.read(call.getRequestBody().readAllBytes()));
        byte[] bytes = answer.getBytes(StandardCharsets.UTF_8);
        call.sendResponseHeaders(status, bytes.length);
        call.getResponseBody().write(bytes);
        call.close();
    }
}
