package io.github.iplock.iplock.spring;

import io.github.iplock.iplock.Decision;
import io.github.iplock.iplock.Iplock;
import java.lang.reflect.Method;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.framework.autoproxy.AbstractBeanFactoryAwareAdvisingPostProcessor;
import org.springframework.aop.support.AopUtils;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.aop.support.annotation.AnnotationMatchingPointcut;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.env.Environment;
import org.springframework.util.ReflectionUtils;
import org.springframework.util.function.SingletonSupplier;

/** Wraps the beans that have a {@link RateLimit}. A proxy, unlike an interceptor, sees the method's arguments. */
final class RateLimitPostProcessor extends AbstractBeanFactoryAwareAdvisingPostProcessor {

    private static final long serialVersionUID = 1L;

    private final transient Supplier<Iplock> iplock;
    private final transient Environment environment;
    private final transient Map<Method, RouteLimit> limits = new ConcurrentHashMap<>();

    RateLimitPostProcessor(Supplier<Iplock> iplock, Environment environment) {
        this.iplock = SingletonSupplier.of(iplock);
        this.environment = environment;
        MethodInterceptor interceptor = this::checkAndProceed;
        advisor = new DefaultPointcutAdvisor(new AnnotationMatchingPointcut(null, RateLimit.class, true), interceptor);
        setProxyTargetClass(true);
        setBeforeExistingAdvisors(true);
    }

    /** Reads the annotations at the start, so that a mistake in one stops the application. */
    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        Class<?> type = AopProxyUtils.ultimateTargetClass(bean);
        if (isEligible(type)) {
            ReflectionUtils.doWithMethods(type, this::limitOf, RateLimitPostProcessor::hasLimit);
        }
        return super.postProcessAfterInitialization(bean, name);
    }

    private static boolean hasLimit(Method method) {
        return AnnotatedElementUtils.hasAnnotation(method, RateLimit.class);
    }

    private RouteLimit limitOf(Method method) {
        return limits.computeIfAbsent(method, first -> new RouteLimit(method, environment));
    }

    private Object checkAndProceed(MethodInvocation call) throws Throwable {
        Optional<Exchange> exchange = Exchange.current();
        if (exchange.isPresent()) {
            check(exchange.get(), call);
        }
        return call.proceed();
    }

    private void check(Exchange exchange, MethodInvocation call) {
        RouteLimit limit = limitOf(AopUtils.getMostSpecificMethod(call.getMethod(), call.getThis().getClass()));
        Decision decision = iplock.get().check(
                Visits.of(exchange.request()), limit.forRequest(exchange.request(), call.getArguments()));
        if (decision.refusal().isPresent()) {
            throw new RefusedException(decision.refusal().get());
        }
        decision.headers().forEach(exchange.response()::setHeader);
    }
}
