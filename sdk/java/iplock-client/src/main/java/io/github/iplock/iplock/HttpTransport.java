package io.github.iplock.iplock;

import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.hc.core5.http.ClassicHttpRequest;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.ContentType;
import org.apache.hc.core5.http.HttpException;
import org.apache.hc.core5.http.HttpHost;
import org.apache.hc.core5.http.HttpStatus;
import org.apache.hc.core5.http.impl.bootstrap.HttpRequester;
import org.apache.hc.core5.http.impl.bootstrap.RequesterBootstrap;
import org.apache.hc.core5.http.io.SocketConfig;
import org.apache.hc.core5.http.io.entity.ByteArrayEntity;
import org.apache.hc.core5.http.io.entity.EntityUtils;
import org.apache.hc.core5.http.message.BasicClassicHttpRequest;
import org.apache.hc.core5.http.protocol.HttpCoreContext;
import org.apache.hc.core5.http.protocol.HttpProcessorBuilder;
import org.apache.hc.core5.http.protocol.RequestContent;
import org.apache.hc.core5.http.protocol.RequestTargetHost;
import org.apache.hc.core5.io.CloseMode;
import org.apache.hc.core5.util.TimeValue;
import org.apache.hc.core5.util.Timeout;

/** Calls the daemon over connections that are kept alive. */
final class HttpTransport implements Transport {

    private static final int MAX_CONNECTIONS = 512;
    private static final int MAX_CALL_BYTES = 128 << 10;
    private static final int MAX_ANSWER_BYTES = 1 << 20;
    /** The other end may have closed an older one, and a call must not be sent twice. */
    private static final TimeValue MAX_IDLE = TimeValue.ofSeconds(2);
    private static final Pattern TRAILING_SLASH = Pattern.compile("/$");

    private final HttpHost host;
    private final String basePath;
    private final String token;
    private final Pool attempts;
    private final Pool others;

    HttpTransport(URI url, String token, Duration timeout, Duration attemptTimeout) {
        if (!String.valueOf(url.getScheme()).matches("https?") || url.getHost() == null) {
            throw new IllegalArgumentException("iplock's URL must look like http://127.0.0.1:8470");
        }
        this.host = new HttpHost(url.getScheme(), url.getHost(), url.getPort());
        this.basePath = TRAILING_SLASH.matcher(url.getRawPath()).replaceFirst("");
        this.token = token.strip();
        this.attempts = new Pool(attemptTimeout);
        this.others = new Pool(timeout);
    }

    @Override
    public Map<String, Object> post(Call call, Map<String, Object> body) throws IOException {
        byte[] json = Json.write(body);
        // The daemon would hang up in the middle of it, which looks like an outage.
        if (json.length > MAX_CALL_BYTES && call != Call.RESPONSES) {
            throw InvalidCallException.unsent("the call is over " + MAX_CALL_BYTES + " bytes");
        }
        ClassicHttpRequest request = new BasicClassicHttpRequest("POST", host, basePath + call.path());
        request.setEntity(new ByteArrayEntity(json, ContentType.APPLICATION_JSON));
        if (!token.isEmpty()) {
            request.setHeader("Authorization", "Bearer " + token);
        }
        Pool pool = call == Call.BEGIN ? attempts : others;
        return pool.send(request).fields();
    }

    @Override
    public void close() {
        attempts.requester.close(CloseMode.IMMEDIATE);
        others.requester.close(CloseMode.IMMEDIATE);
    }

    private record Reply(int status, byte[] body) {

        static Reply read(ClassicHttpResponse response) throws IOException {
            if (response.getEntity() == null) {
                return new Reply(response.getCode(), new byte[0]);
            }
            return new Reply(response.getCode(), EntityUtils.toByteArray(response.getEntity(), MAX_ANSWER_BYTES));
        }

        Map<String, Object> fields() throws IOException {
            return switch (status) {
                case HttpStatus.SC_OK -> Json.read(body);
                case HttpStatus.SC_BAD_REQUEST, HttpStatus.SC_REQUEST_TOO_LONG, HttpStatus.SC_UNPROCESSABLE_CONTENT ->
                    throw new InvalidCallException(detail());
                default -> throw new ErrorStatusException(detail());
            };
        }

        private String detail() {
            String summary = "status " + status;
            try {
                return new Answer(Json.read(body)).text("detail").map(text -> summary + ": " + text).orElse(summary);
            } catch (IOException notJson) {
                return summary;
            }
        }
    }

    /** Connections that share a timeout. */
    private final class Pool {

        private final Timeout timeout;
        private final HttpRequester requester;

        Pool(Duration timeout) {
            this.timeout = Timeout.ofMilliseconds(timeout.toMillis());
            HttpProcessorBuilder headers = HttpProcessorBuilder.create();
            headers.addAll(new RequestContent(), new RequestTargetHost());
            this.requester = RequesterBootstrap.bootstrap()
                    .setHttpProcessor(headers.build())
                    .setSocketConfig(SocketConfig.custom().setSoTimeout(this.timeout).setTcpNoDelay(true).build())
                    .setSslSetupHandler(tls -> tls.setEndpointIdentificationAlgorithm("HTTPS"))
                    .setMaxTotal(MAX_CONNECTIONS)
                    .setDefaultMaxPerRoute(MAX_CONNECTIONS)
                    .create();
        }

        Reply send(ClassicHttpRequest request) throws IOException {
            requester.closeIdle(MAX_IDLE);
            try {
                return requester.execute(host, request, timeout, HttpCoreContext.create(), Reply::read);
            } catch (IOException | HttpException | IllegalStateException e) {
                // After a restart of the daemon, the other connections are as dead as this one.
                requester.closeIdle(TimeValue.ZERO_MILLISECONDS);
                throw e instanceof IOException failure ? failure : new IOException(e);
            }
        }
    }
}
