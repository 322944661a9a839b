package cli

import (
	"log/slog"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/telemetry"
)

// settingFlags are the flags that stand for settings, by name.
var settingFlags = map[string]string{"listen": "listen", "data": "data", "database": "database", "role": "role", "threads": "task_worker_thread_count", "allow-shell": "allow_shell"}

// addNodeFlags adds the flags that `weir run` and `weir serve` share.
func addNodeFlags(cmd *cobra.Command) {
	addRateFlags(cmd)
	cmd.Flags().Int("threads", 1, "threads that start tasks, 1 to 4")
	cmd.Flags().Bool("allow-shell", false, "let workflows run shell commands on this machine")
}

func addRateFlags(cmd *cobra.Command) {
	cmd.Flags().StringArray("config", nil, "a settings file: .properties, YAML or JSON (repeat it; later ones win)")
	cmd.Flags().String("rate", "", "the task rate limit, such as 100/1s or 1/5s")
}

// loadSettings reads the files, the environment and the flags that were given.
func loadSettings(cmd *cobra.Command) (*config.Settings, error) {
	var flags []config.Flag
	for name, key := range settingFlags {
		if flag := cmd.Flags().Lookup(name); flag != nil && flag.Changed {
			flags = append(flags, config.Flag{Name: "--" + name, Key: key, Value: flag.Value.String()})
		}
	}
	if rate := cmd.Flags().Lookup("rate"); rate != nil && rate.Changed {
		limit, period, err := config.ParseRate(rate.Value.String())
		if err != nil {
			return nil, usage("--rate: %w", err)
		}
		flags = append(flags,
			config.Flag{Name: "--rate", Key: config.KeyRateLimit, Value: strconv.Itoa(limit)},
			config.Flag{Name: "--rate", Key: config.KeyRateLimitPeriod, Value: strconv.Itoa(period)})
	}
	files, _ := cmd.Flags().GetStringArray("config") // addRateFlags has defined it
	settings, err := config.Load(files, os.Environ(), flags)
	if err != nil {
		return nil, usage("%w", err)
	}
	return settings, nil
}

func newLog(cmd *cobra.Command, settings *config.Settings, level slog.Level) *slog.Logger {
	log := telemetry.NewLog(cmd.ErrOrStderr(), settings.LogFormat, level)
	for _, warning := range settings.Warnings {
		log.Warn(warning)
	}
	return log
}
