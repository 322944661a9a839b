package telemetry

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir/weir/internal/engine"
)

// prefix begins the name of every metric.
const prefix = "weir_"

// A sheet is the metrics of one scrape. It implements prometheus.Collector.
type sheet struct{ metrics []prometheus.Metric }

func (*sheet) Describe(chan<- *prometheus.Desc) {}

func (s *sheet) Collect(out chan<- prometheus.Metric) {
	for _, m := range s.metrics {
		out <- m
	}
}

// A row writes to a sheet under some labels.
type row struct {
	*sheet
	names, values []string
}

func (r row) by(name, value string) row {
	return row{r.sheet, append([]string{name}, r.names...), append([]string{value}, r.values...)}
}

func (r row) describe(name, help string) *prometheus.Desc {
	return prometheus.NewDesc(prefix+name, help, r.names, nil)
}

func (r row) counter(name, help string, n int64) {
	r.metrics = append(r.metrics, prometheus.MustNewConstMetric(r.describe(name, help), prometheus.CounterValue, float64(n), r.values...))
}

func (r row) measure(name, help string, v float64) {
	r.metrics = append(r.metrics, prometheus.MustNewConstMetric(r.describe(name, help), prometheus.GaugeValue, v, r.values...))
}

func (r row) gauge(name, help string, n int64) { r.measure(name, help, float64(n)) }

func (r row) flag(name, help string, set bool) {
	var n int64
	if set {
		n = 1
	}
	r.gauge(name, help, n)
}

func (r row) histogram(name, help string, h *engine.Durations) {
	buckets, below := map[float64]uint64{}, uint64(0)
	for i, bound := range engine.DurationBounds {
		below += uint64(h.Buckets[i])
		buckets[bound.Seconds()] = below
	}
	r.metrics = append(r.metrics, prometheus.MustNewConstHistogram(r.describe(name, help), uint64(h.Count), h.Seconds, buckets, r.values...))
}
