package io.github.iplock.iplock.spring;

import jakarta.servlet.ServletException;
import java.io.IOException;
import org.apache.catalina.Engine;
import org.apache.catalina.connector.Connector;
import org.apache.catalina.connector.Request;
import org.apache.catalina.connector.Response;
import org.apache.catalina.core.StandardService;
import org.apache.catalina.valves.ValveBase;

/**
 * Reads each request before Tomcat's RemoteIpValve rewrites its address and its X-Forwarded-For.
 * Spring Boot turns that valve on by itself in Kubernetes, and it trusts every private address.
 */
final class FirstValve extends ValveBase {

    private FirstValve() {
        super(true);
    }

    /** Waits for the engine to be made, since Boot 4.2 adds its valve before any that is added the usual way. */
    static void install(Connector connector) {
        if (connector.getService() instanceof StandardService service) {
            service.addPropertyChangeListener(change -> {
                if (change.getNewValue() instanceof Engine engine) {
                    engine.getPipeline().addValve(new FirstValve());
                }
            });
        }
    }

    @Override
    public void invoke(Request request, Response response) throws IOException, ServletException {
        Visits.remember(request);
        getNext().invoke(request, response);
    }
}
