package io.github.iplock.iplock.spring;

import io.github.iplock.iplock.Outcome;
import jakarta.servlet.http.HttpServletRequest;
import java.util.concurrent.Callable;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.security.authentication.AuthenticationManager;
import org.springframework.security.authentication.UsernamePasswordAuthenticationToken;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

@RestController
class TestRoutes {

    private final LoginGuard logins;
    private final AuthenticationManager manager;

    TestRoutes(LoginGuard logins, AuthenticationManager manager) {
        this.logins = logins;
        this.manager = manager;
    }

    @GetMapping("/address")
    String address(HttpServletRequest request) {
        return request.getRemoteAddr();
    }

    @GetMapping("/later")
    Callable<ResponseEntity<String>> later() {
        return () -> ResponseEntity.status(HttpStatus.GONE).build();
    }

    @GetMapping("/orders/{id}")
    @RateLimit(limit = "${orders.limit:3}", window = "2m")
    String order() {
        return "an order";
    }

    @GetMapping("/mine")
    @RateLimit(limit = "5", by = RateLimit.By.USER)
    String mine() {
        return "mine";
    }

    @PostMapping("/sms")
    @RateLimit(limit = "1", key = "#message.phone", scene = "texts")
    String sms(@RequestBody Message message) {
        return "sent";
    }

    @PostMapping("/token")
    String token(@RequestParam String username, @RequestParam String password) {
        manager.authenticate(UsernamePasswordAuthenticationToken.unauthenticated(username, password));
        return logins.flags().toString();
    }

    @PostMapping("/token-with-code")
    void tokenWithCode(@RequestParam String username, @RequestParam String password, @RequestParam String code) {
        UsernamePasswordAuthenticationToken login = new UsernamePasswordAuthenticationToken(username, password);
        login.setDetails(code);
        manager.authenticate(login);
    }

    @PostMapping("/own")
    String own(@RequestParam String username, @RequestParam String outcome) {
        return logins.checkPassword(username, "any", () -> Outcome.valueOf(outcome)).name();
    }

    @PostMapping("/code")
    boolean code(@RequestParam String username) {
        return logins.checkCode(username, () -> true);
    }

    @PostMapping("/reset")
    boolean reset(@RequestParam String username) {
        return logins.passwordWasReset(username);
    }

    @ExceptionHandler(RuntimeException.class)
    ResponseEntity<String> catchAll() {
        return ResponseEntity.internalServerError().build();
    }

    record Message(String phone) {
    }
}
