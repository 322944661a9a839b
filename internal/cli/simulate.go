package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/inputs"
	"github.com/weir/weir/internal/simulate"
)

type simulation struct {
	arrivals, plan, rate string
	configs              []string
	bucket               time.Duration
	json                 bool
}

func simulateCommand() *cobra.Command {
	var s simulation
	cmd := &cobra.Command{
		Use:   "simulate --arrivals FILE [FILE...]",
		Short: "Try a plan or a rate limit on some traffic, in virtual time",
		Long: `Replays arrivals against a plan and a task rate limit, and reports starts over
time, waits, the peak backlog and refusals. Tasks take no time.

Each arrival has a time, "at", and may have a source, workflow, count and tasks.
Further files are workflow definitions, or declare plans.`,
		Example: `  weir simulate --arrivals examples/arrivals.csv --plan paid
  weir runs export | weir simulate --arrivals - --rate 20/1s`,
		RunE: s.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&s.arrivals, "arrivals", "", "the `FILE` of arrivals: JSON Lines, a JSON array or CSV; - is standard input")
	flags.StringVar(&s.plan, "plan", "", "the `NAME` of the plan (default: the one that the files declare, or standard)")
	flags.StringVar(&s.rate, "rate", "", "the task rate limit, a `RATE` such as 100/1s")
	flags.StringArrayVar(&s.configs, "config", nil, "a `FILE` of settings that gives the task rate limit; may be repeated")
	flags.DurationVar(&s.bucket, "bucket", 0, "the length of a step in the report, such as 1m (default: one that fits)")
	flags.BoolVar(&s.json, "json", false, "print JSON")
	return cmd
}

func (s *simulation) run(cmd *cobra.Command, paths []string) error {
	if s.arrivals == "" {
		return errors.New("give the traffic to replay, as in --arrivals arrivals.csv")
	}
	if cmd.Flags().Changed("bucket") && s.bucket < time.Millisecond {
		return errors.New("--bucket must be 1ms or longer")
	}
	rate, err := s.taskRate(cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	limits, definitions, err := s.readFiles(paths)
	if err != nil {
		return err
	}
	traffic := simulate.NewTraffic(definitions)
	if err := s.readArrivals(cmd.InOrStdin(), traffic); err != nil {
		return err
	}
	if ignored := traffic.Ignored(); len(ignored) > 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "Ignored fields: %.200s\n", strings.Trim(fmt.Sprintf("%q", ignored), "[]"))
	}
	report, err := simulate.Run(traffic, simulate.Limits{Plan: limits, TaskRate: rate}, s.bucket)
	if err != nil {
		return fmt.Errorf("%s: %w", s.arrivals, err)
	}
	if s.json {
		return json.NewEncoder(cmd.OutOrStdout()).Encode(report)
	}
	_, err = io.WriteString(cmd.OutOrStdout(), report.Text())
	return err
}

func (s *simulation) taskRate(warnings io.Writer) (flow.Rate, error) {
	var flags []config.Flag
	if s.rate != "" {
		limit, period, err := config.ParseRate(s.rate)
		if err != nil {
			return flow.Rate{}, fmt.Errorf("--rate: %w", err)
		}
		flags = []config.Flag{
			{Name: "--rate", Key: config.KeyRateLimit, Value: strconv.Itoa(limit)},
			{Name: "--rate", Key: config.KeyRateLimitPeriod, Value: strconv.Itoa(period)},
		}
	}
	settings, err := config.Load(s.configs, os.Environ(), flags)
	if err != nil {
		return flow.Rate{}, err
	}
	for _, warning := range settings.Warnings {
		fmt.Fprintln(warnings, warning)
	}
	return flow.Rate{Limit: int64(settings.RateLimit), Period: time.Duration(settings.RateLimitPeriod) * time.Second}, nil
}

func (s *simulation) readArrivals(from io.Reader, traffic *simulate.Traffic) error {
	if s.arrivals == "-" {
		s.arrivals = "standard input"
	} else {
		file, err := os.Open(s.arrivals)
		if err != nil {
			return err
		}
		defer file.Close()
		from = file
	}
	reader := inputs.NewReader(from, s.arrivals)
	for n := 1; ; n++ {
		doc, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := traffic.Add(doc); err != nil {
			return fmt.Errorf("%s: arrival %d: %w", s.arrivals, n, err)
		}
	}
}
