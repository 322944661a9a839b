package telemetry

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weir/weir/internal/config"
)

// collectorURL returns where spans go, or nothing if tracing is off. The setting
// comes before OpenTelemetry's variables, which a whole machine often shares.
func collectorURL(setting string, getenv func(string) string) (string, error) {
	const path = "/v1/traces"
	if setting != "" {
		return strings.TrimSuffix(strings.TrimSuffix(setting, "/"), path) + path, nil
	}
	variable := func(name string) string { return strings.TrimSpace(getenv("OTEL_" + name)) }
	exporters := strings.ToLower(variable("TRACES_EXPORTER"))
	if strings.EqualFold(variable("SDK_DISABLED"), "true") || exporters != "" && !strings.Contains(exporters, "otlp") {
		return "", nil
	}
	name := "EXPORTER_OTLP_TRACES_ENDPOINT"
	url := variable(name)
	if url == "" {
		name = "EXPORTER_OTLP_ENDPOINT"
		if url = variable(name); url == "" {
			return "", nil
		}
		url = strings.TrimSuffix(url, "/") + path
	}
	if !config.IsCollector(url) {
		return "", fmt.Errorf("OTEL_%s must be %s", name, config.CollectorForm)
	}
	protocol := variable("EXPORTER_OTLP_TRACES_PROTOCOL")
	if protocol == "" {
		protocol = variable("EXPORTER_OTLP_PROTOCOL")
	}
	if strings.EqualFold(protocol, "grpc") {
		return "", errors.New("the OTEL_ variables ask for gRPC, and Weir sends OTLP over HTTP; set tracing.endpoint to the collector's HTTP port, usually 4318")
	}
	return url, nil
}
