package io.github.iplock.iplock.spring;

import io.github.iplock.iplock.FakeIplock;
import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.context.annotation.Import;

/** On a Spring Boot test, puts a {@link FakeIplock} bean in the daemon's place. */
@Documented
@Inherited
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.TYPE)
@Import(FakeIplock.class)
@ImportAutoConfiguration(IplockAutoConfiguration.class)
public @interface AutoConfigureFakeIplock {
}
