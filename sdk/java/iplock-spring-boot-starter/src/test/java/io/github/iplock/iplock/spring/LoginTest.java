package io.github.iplock.iplock.spring;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.iplock.iplock.Outcome;
import io.github.iplock.iplock.Transport.Call;
import java.net.http.HttpResponse;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LoginTest extends RunningApplication {

    @ParameterizedTest
    @CsvSource({
        "ann, right, SUCCESS",
        "ann, wrong, FAILURE",
        "careful, right, PARTIAL",
        "expired, right, PARTIAL",
        "expired, wrong, FAILURE",
        "broken, right, CANCEL",
    })
    void settlesEachKindOfLoginOnce(String account, String password, Outcome outcome) throws Exception {
        String form = "username=" + account + "&password=" + password;
        post("/login", form);
        get("/address", basic(account + ":" + password));
        post("/token", form);

        assertThat(fake.outcomes(account)).containsExactly(outcome, outcome, outcome);
    }

    @Test
    void refusesALockedAccountOnEveryWayIn() throws Exception {
        fake.lock("ann");

        assertThat(get("/address", basic("ann:right")).statusCode()).isEqualTo(429);
        for (String path : List.of("/login", "/token", "/own", "/code")) {
            HttpResponse<String> response = post(path, "username=ann&password=right&outcome=SUCCESS");
            assertThat(response.statusCode()).as(path).isEqualTo(429);
            assertThat(response.headers().firstValue("Retry-After")).contains("60");
        }
    }

    @Test
    void addsTheDeviceCookieBesideTheSessions() throws Exception {
        List<String> cookies = post("/login", "username=ann&password=right").headers().allValues("Set-Cookie");

        assertThat(cookies).anyMatch(cookie -> cookie.startsWith("iplock_device="));
        assertThat(cookies).anyMatch(cookie -> cookie.startsWith("JSESSIONID="));
    }

    @Test
    void keepsBasicCredentialsFromTheDaemon() throws Exception {
        get("/address", basic("ann:right"));

        for (Call call : List.of(Call.CHECK, Call.BEGIN)) {
            assertThat(calls.sent(call).toString()).contains("authorization=[Basic]");
        }
    }

    @Test
    void cancelsAnOwnCheckThatThrows() throws Exception {
        post("/own", "username=ann&outcome=nonsense");
        post("/own", "username=ann&outcome=FAILURE");

        assertThat(fake.outcomes("ann")).containsExactly(Outcome.CANCEL, Outcome.FAILURE);
    }

    @Test
    void guardsACodeInItsOwnSceneWithoutAFingerprint() throws Exception {
        post("/code", "username=careful");

        assertThat(calls.sent(Call.BEGIN).get(0))
                .containsEntry("scene", "code")
                .doesNotContainKey("password_fingerprint");
    }

    @Test
    void aPasswordThatMayComeWithACodeHasNoFingerprint() throws Exception {
        get("/address", basic("ann:right"));
        for (String path : List.of("/login", "/token", "/token-with-code")) {
            post(path, "username=ann&password=right&code=000000");
        }

        assertThat(calls.sent(Call.BEGIN).stream().map(call -> call.containsKey("password_fingerprint")))
                .containsExactly(true, true, true, false);
    }

    @Test
    void aResetLetsTheOwnerInAndTheLoginHasItsFlags() throws Exception {
        fake.lock("ann");
        post("/reset", "username=ann");

        assertThat(post("/token", "username=ann&password=right").body()).isEqualTo("[new_client]");
    }
}
