package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/inputs"
	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/simulate"
	"github.com/weir/weir/internal/workflow"
)

type simulation struct {
	cmd                    *cobra.Command
	arrivals, plan, limits string
	bucket                 time.Duration
	json                   bool
}

func simulateCommand() *cobra.Command {
	var s simulation
	s.cmd = &cobra.Command{
		Use: "simulate --arrivals FILE [FILE...]", Short: "Try a plan, keys or limits on some traffic, in virtual time",
		Long: "Replay arrivals against limits, and report starts, waits, backlog and refusals.\n" +
			"Each arrival has a time, \"at\", and may have a source, workflow, count, tasks, duration and input.\n" +
			"Further files are workflow definitions, or declare plans or named limits.",
		Example: "  weir simulate --arrivals examples/arrivals.csv --plan paid\n  weir runs export | weir simulate --arrivals - --rate 20/1s",
		RunE:    func(_ *cobra.Command, paths []string) error { return s.run(paths) },
	}
	addRateFlags(s.cmd)
	flags := s.cmd.Flags()
	flags.StringVar(&s.arrivals, "arrivals", "", "a file of arrivals: JSON Lines, a JSON array or CSV; - for standard input")
	flags.StringVar(&s.plan, "plan", "", "the plan (default: the one that the files declare, or standard)")
	flags.StringVar(&s.limits, "limits", "", limitsFlagHelp)
	flags.DurationVar(&s.bucket, "bucket", 0, "the length of a step in the report, such as 1m (default: one that fits)")
	flags.BoolVar(&s.json, "json", false, "print JSON")
	return s.cmd
}

func (s *simulation) run(paths []string) error {
	if s.arrivals == "" {
		return usage("give the traffic to replay, as in --arrivals arrivals.csv")
	}
	if s.cmd.Flags().Changed("bucket") && s.bucket < time.Millisecond {
		return usage("--bucket must be 1ms or longer")
	}
	settings, err := loadSettings(s.cmd)
	if err != nil {
		return err
	}
	newLog(s.cmd, settings, slog.LevelWarn) // for its warnings about misspelt settings
	limits := simulate.Limits{TaskRate: flow.Rate{Limit: int64(settings.RateLimit), Period: time.Duration(settings.RateLimitPeriod) * time.Second}}
	b := readBundle(s.cmd.ErrOrStderr(), paths)
	b.readLimitsFile(s.limits)
	if b.checkReferences(nil); len(b.failed) > 0 {
		return errReported
	}
	if limits.Plan, err = s.choosePlan(b.Plans); err != nil {
		_, _ = b.compile(plan.Standard) // the plan may be in a file too broken to be known for one of plans; this reports it
		return usage("%w", err)
	}
	files, err := b.compile(limits.Plan)
	if _, missing := checkLimits(b.report, files, b.Limits, declareInFile); err != nil || missing != nil {
		return errReported
	}
	limits.Named, limits.Ageing = b.Limits, settings.PriorityAgeing
	traffic, err := s.readArrivals(files)
	if err != nil {
		return err
	}
	if ignored := traffic.Ignored(); len(ignored) > 0 {
		fmt.Fprintln(s.cmd.ErrOrStderr(), "Ignored fields:", printable(shorten(strings.Join(ignored, ", "), 200), ""))
	}
	report, err := simulate.Run(traffic, limits, s.bucket)
	if err != nil {
		return err
	}
	if s.json {
		return writeJSON(s.cmd.OutOrStdout(), report)
	}
	_, err = io.WriteString(s.cmd.OutOrStdout(), report.Text())
	return err
}

// choosePlan does not let a declared plan go unused for want of --plan.
func (s *simulation) choosePlan(declared plan.Specs) (*plan.Plan, error) {
	switch names := declared.InOrder(); {
	case s.plan != "" || len(names) == 0:
		return declared.Resolve(cmp.Or(s.plan, plan.Standard.Name))
	case len(names) == 1:
		return declared.Resolve(names[0])
	default:
		return nil, fmt.Errorf("the files declare the plans %s; choose one with --plan", strings.Join(names, ", "))
	}
}

func (s *simulation) readArrivals(files []definition) (*simulate.Traffic, error) {
	file, name, err := openInput(s.arrivals)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var definitions []*workflow.Definition
	for _, d := range files {
		definitions = append(definitions, d.Definition)
	}
	traffic, reader := simulate.NewTraffic(definitions), inputs.NewReader(file, name)
	for {
		doc, err := reader.Next()
		if err = cmp.Or(s.cmd.Context().Err(), err); errors.Is(err, io.EOF) {
			return traffic, nil
		} else if err != nil {
			return nil, err
		}
		if err := traffic.Add(doc); err != nil {
			return nil, reader.Blame(err)
		}
	}
}
