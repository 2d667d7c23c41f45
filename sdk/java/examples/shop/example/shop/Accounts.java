package example.shop;

import io.github.iplock.iplock.spring.SecondFactor;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.core.userdetails.UserDetails;
import org.springframework.security.core.userdetails.UserDetailsService;
import org.springframework.security.core.userdetails.UsernameNotFoundException;
import org.springframework.stereotype.Component;

/** Stands for the database. A real one holds hashes of passwords. */
@Component
class Accounts implements UserDetailsService, SecondFactor {

    @Override
    public UserDetails loadUserByUsername(String name) {
        if ("broken".equals(name)) {
            throw new IllegalStateException("The database is down");
        }
        if (!name.matches("user([1-9]|1[0-9]|20)|careful")) {
            throw new UsernameNotFoundException("No such account");
        }
        return User.withUsername(name).password("{noop}correct horse").build();
    }

    @Override
    public boolean isRequired(Authentication user) {
        return "careful".equals(user.getName());
    }
}
