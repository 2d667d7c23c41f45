package example.shop;

import io.github.iplock.iplock.spring.LoginGuard;
import io.github.iplock.iplock.spring.RateLimit;
import jakarta.servlet.http.HttpSession;
import org.springframework.http.HttpStatus;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.context.SecurityContextImpl;
import org.springframework.security.web.context.HttpSessionSecurityContextRepository;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

@RestController
class Routes {

    private final LoginGuard logins;

    Routes(LoginGuard logins) {
        this.logins = logins;
    }

    @GetMapping("/")
    String home() {
        return "Welcome\n";
    }

    @GetMapping("/orders/{id}")
    @RateLimit(limit = "${ORDERS_LIMIT:3}", window = "1m")
    String order(@PathVariable long id) {
        return "Order " + id + "\n";
    }

    @PostMapping("/code")
    void code(@RequestParam String code, HttpSession session) {
        Authentication user = (Authentication) session.getAttribute(Security.PENDING);
        if (user == null || !logins.checkCode(user.getName(), () -> "123456".equals(code))) {
            throw new ResponseStatusException(HttpStatus.UNAUTHORIZED);
        }
        session.removeAttribute(Security.PENDING);
        session.setAttribute(
                HttpSessionSecurityContextRepository.SPRING_SECURITY_CONTEXT_KEY, new SecurityContextImpl(user));
    }

    /** The token stands for a link by mail. */
    @PostMapping("/reset")
    void reset(@RequestParam String username, @RequestParam String token) {
        if (!"demo".equals(token)) {
            throw new ResponseStatusException(HttpStatus.FORBIDDEN);
        }
        logins.passwordWasReset(username);
    }
}
