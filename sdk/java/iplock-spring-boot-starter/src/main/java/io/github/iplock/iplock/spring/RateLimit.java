package io.github.iplock.iplock.spring;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Limits a controller's method. {@code /orders/1} and {@code /orders/2} count together, in the scene
 * {@code GET_orders_id}. A request with no user or no key is counted by its address, in a scene that ends in
 * {@code _anon}. If the daemon's policy has the scene, the policy wins.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.METHOD)
public @interface RateLimit {

    /** How many requests a window allows: a number, or a placeholder such as {@code ${orders.limit:3}}. */
    String limit();

    /** A duration such as {@code 30s} or {@code 1h}, or a placeholder. */
    String window() default "1m";

    /** Whom to count, unless there is a {@link #key}. */
    By by() default By.ADDRESS;

    /** A SpEL expression over the method's parameters, such as {@code #order.phone}. Its root is the request. */
    String key() default "";

    /** The scene's name, in place of the route's. Methods with the same name share a count. */
    String scene() default "";

    /** Whom a limit counts. */
    enum By {
        /** The client's address, as the daemon finds it. */
        ADDRESS,
        /** The name of the user who is logged in. */
        USER
    }
}
