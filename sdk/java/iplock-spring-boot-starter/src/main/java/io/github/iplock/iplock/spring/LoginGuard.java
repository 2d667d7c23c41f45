package io.github.iplock.iplock.spring;

import io.github.iplock.iplock.Attempt;
import io.github.iplock.iplock.Iplock;
import io.github.iplock.iplock.Outcome;
import io.github.iplock.iplock.Settlement;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/**
 * Guards the checks that an application makes itself, in the request that this thread serves.
 * A refusal is thrown as {@link RefusedException}, and a check that throws is not counted.
 */
public final class LoginGuard {

    private static final String FLAGS = LoginGuard.class.getName() + ".flags";

    private final Iplock iplock;

    LoginGuard(Iplock iplock) {
        this.iplock = iplock;
    }

    /** Runs the check of a password, if iplock allows it. It gives {@code PARTIAL} if a second factor is to come. */
    public Outcome checkPassword(String account, String password, Supplier<Outcome> check) {
        try (Attempt attempt = beginLogin(account, password)) {
            Outcome outcome = check.get();
            settle(attempt, outcome);
            return outcome;
        }
    }

    /** Runs the check of a second factor, if iplock allows it. Name the account as it was typed at the login. */
    public boolean checkCode(String account, BooleanSupplier isRight) {
        try (Attempt attempt = admitted(iplock.beginCode(Exchange.required().loginVisit(), account))) {
            boolean right = isRight.getAsBoolean();
            settle(attempt, right ? Outcome.SUCCESS : Outcome.FAILURE);
            return right;
        }
    }

    /**
     * Lets the owner in. Call it in the owner's request, once the new password is stored.
     *
     * @return whether the daemon has done it
     */
    public boolean passwordWasReset(String account) {
        return iplock.reset(Exchange.required().loginVisit(), account);
    }

    /** What iplock has said of this request's login, such as {@code new_client} or {@code suspect}. */
    public List<String> flags() {
        return Exchange.required().request().getAttribute(FLAGS) instanceof Settlement last ? last.flags() : List.of();
    }

    Attempt beginLogin(String account, String password) {
        return admitted(iplock.beginLogin(Exchange.required().loginVisit(), account, password));
    }

    void settle(Attempt attempt, Outcome outcome) {
        Exchange exchange = Exchange.required();
        Settlement settlement = attempt.settle(outcome);
        settlement.setCookie().ifPresent(cookie -> exchange.response().addHeader("Set-Cookie", cookie));
        exchange.request().setAttribute(FLAGS, settlement);
        if (outcome == Outcome.FAILURE) {
            RequestFilter.leaveUnobserved(exchange.request());
        }
    }

    private static Attempt admitted(Attempt attempt) {
        if (attempt.refusal().isPresent()) {
            RequestFilter.leaveUnobserved(Exchange.required().request());
            throw new RefusedException(attempt.refusal().get());
        }
        return attempt;
    }
}
