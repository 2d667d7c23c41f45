package daemon

import (
	"errors"
	"net/http"

	"github.com/iplock/iplock/internal/front/api"
	"github.com/iplock/iplock/internal/front/callers"
	"github.com/iplock/iplock/internal/front/httpgate"
	"github.com/iplock/iplock/internal/front/rls"
	"github.com/iplock/iplock/internal/output/metrics"
)

// addAPI adds the listeners for decisions, which share their certificate and tokens.
func (s *servers) addAPI(config Config, gate *httpgate.Gate, registry *callers.Registry) (err error) {
	server := apiServer(api.New(gate, registry))
	secure, err := s.tlsConfig("api-", config.APITLS)
	if err != nil {
		return err
	}
	server.TLSConfig = secure.Clone()
	if err := s.add("listen", config.Listen, server, s.callerOf); err != nil || config.RLSListen == "" {
		return err
	}
	forEnvoy := rls.NewServer(gate, registry, secure)
	s.onDrain = append(s.onDrain, forEnvoy.Drain)
	return s.listen("rls-listen", config.RLSListen, forEnvoy, s.callerOf)
}

// addOperators adds the console's listener, and that of the metrics if they have their own.
func (s *servers) addOperators(config Config, operators *http.ServeMux) (err error) {
	server := apiServer(operators)
	if server.TLSConfig, err = s.tlsConfig("admin-", config.AdminTLS); err != nil {
		return err
	}
	monitoring := operators
	if config.MetricsListen != "" {
		monitoring = http.NewServeMux()
		monitoring.Handle("/", api.Probes(s.node))
		err = s.add("metrics-listen", config.MetricsListen, apiServer(monitoring), s.callerOf)
	}
	monitoring.Handle("GET /metrics", metrics.Handler(s.node))
	return errors.Join(err, s.add("admin-listen", config.AdminListen, server, s.callerOf))
}
