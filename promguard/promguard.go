// Package promguard shows a guard to Prometheus, with the metrics that the daemon has.
package promguard

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/iplock/iplock"
	"github.com/iplock/iplock/internal/node"
	"github.com/iplock/iplock/internal/output/metrics"
)

// NewCollector returns the guard's metrics, to be registered once.
func NewCollector(guard *iplock.Guard) prometheus.Collector { return metrics.Collector(node.Of(guard)) }
