package config

import "testing"

func TestSizesAndDurationsAreReportedAsTheyAreWritten(t *testing.T) {
	want := map[string]string{"max_live_run_memory": "1500MiB", "systemThrottle.minimumFreeDisk": "2GiB", "priority_ageing": "10m", "shutdown_grace": "1h"}
	var flags []Flag
	for key, text := range want {
		flags = append(flags, Flag{Name: "--" + key, Key: key, Value: text})
	}
	settings, err := Load(nil, nil, flags)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range settings.Report() {
		if text, set := want[entry.Key]; set && entry.Value != text {
			t.Errorf("%s is reported as %v, and was given as %s", entry.Key, entry.Value, text)
		}
	}
}
