package io.github.iplock.iplock.spring;

import io.github.iplock.iplock.Limit;
import jakarta.servlet.http.HttpServletRequest;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.security.Principal;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.springframework.boot.convert.DurationStyle;
import org.springframework.context.expression.MethodBasedEvaluationContext;
import org.springframework.core.DefaultParameterNameDiscoverer;
import org.springframework.core.ParameterNameDiscoverer;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.env.Environment;
import org.springframework.expression.Expression;
import org.springframework.expression.spel.standard.SpelExpressionParser;
import org.springframework.util.Assert;
import org.springframework.util.StringUtils;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.servlet.HandlerMapping;

/** One method's {@link RateLimit}, read and checked. */
final class RouteLimit {

    private static final ParameterNameDiscoverer PARAMETER_NAMES = new DefaultParameterNameDiscoverer();

    private final Method method;
    private final RateLimit given;
    private final int requests;
    private final Duration window;
    private final Expression key;
    private final Map<String, String> scenesByTemplate = new ConcurrentHashMap<>();

    RouteLimit(Method method, Environment environment) {
        this.method = method;
        this.given = AnnotatedElementUtils.findMergedAnnotation(method, RateLimit.class);
        this.requests = Integer.parseInt(environment.resolveRequiredPlaceholders(given.limit()));
        String duration = environment.resolveRequiredPlaceholders(given.window());
        this.window = DurationStyle.detectAndParse(duration, ChronoUnit.SECONDS);
        this.key = given.key().isEmpty() ? null : new SpelExpressionParser().parseExpression(given.key());

        int notProxied = Modifier.PRIVATE | Modifier.FINAL | Modifier.STATIC;
        require((method.getModifiers() & notProxied) == 0, "the method must not be private, final or static");
        require(requests > 0 && window.toMillis() > 0, "limit and window must be positive");
        require(key == null || given.by() == RateLimit.By.ADDRESS, "give either by or key");
        require(given.scene().isEmpty() || SceneNames.isValid(given.scene()), "scene takes up to 64 of A-Za-z0-9_-");
    }

    Limit forRequest(HttpServletRequest request, Object[] arguments) {
        String scene = sceneOf(request);
        if (key != null) {
            MethodBasedEvaluationContext context =
                    new MethodBasedEvaluationContext(request, method, arguments, PARAMETER_NAMES);
            return countedBy(scene, "key", key.getValue(context, String.class));
        }
        if (given.by() == RateLimit.By.USER) {
            Principal user = request.getUserPrincipal();
            return countedBy(scene, "account", user == null ? null : user.getName());
        }
        return Limit.of(scene, requests, window);
    }

    private Limit countedBy(String scene, String name, String value) {
        if (!StringUtils.hasText(value)) {
            return Limit.of(SceneNames.ofAnonymous(scene), requests, window);
        }
        return Limit.of(scene, requests, window).by(name, value);
    }

    private String sceneOf(HttpServletRequest request) {
        if (!given.scene().isEmpty()) {
            return given.scene();
        }
        String template = String.valueOf(request.getAttribute(HandlerMapping.BEST_MATCHING_PATTERN_ATTRIBUTE));
        return scenesByTemplate.computeIfAbsent(template, first -> SceneNames.ofRoute(httpMethods(), template));
    }

    /** The mapping's and not the request's, or HEAD would have a limit of its own. */
    private String httpMethods() {
        RequestMapping mapping = AnnotatedElementUtils.findMergedAnnotation(method, RequestMapping.class);
        if (mapping == null || mapping.method().length == 0) {
            return "ANY";
        }
        return Arrays.stream(mapping.method()).map(Enum::name).collect(Collectors.joining("-"));
    }

    private void require(boolean holds, String rule) {
        Assert.isTrue(holds, () -> "@RateLimit on " + method + ": " + rule);
    }
}
